//! The C preprocessor, also as Fortran compilers run it.
