//! Predicts the objects that C, C++, CUDA and Fortran sources compile to.

pub mod cfamily;
pub mod fortran;
pub mod preprocess;
