//! The programs that builds call, emulated on the files in memory.

pub mod config_script;
pub mod file_commands;
pub mod find;
pub mod fypp;
pub mod modulefile;
pub mod modules;
pub mod options;
pub mod pkg_config;
pub mod preprocessor;
pub mod text;
pub mod utilities;
