//! GNU Make.
