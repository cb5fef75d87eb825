//! Predicts the objects that C, C++, CUDA and Fortran sources compile to.

mod added_calls;
pub mod cfamily;
pub mod fortran;
mod premise;
pub mod preprocess;
