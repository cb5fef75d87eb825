//! CMake, without configuring.
