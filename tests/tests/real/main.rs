//! Holds forelink to real tools. `tests/run-real` installs them and runs this.

mod projects;
mod reports;
