//! Shell scripts and recipes.
