//! The engine as a whole: settings, caches, proofs, and the manual that it generates.

mod drivers;
mod fixes;
mod links;
mod manual;
mod settings;
mod unknowns;
mod workspace;

/// A program that calls `sqrt` and does not link libm.
const MISSING_LIBM: &str = "\
--- Makefile
app: main.o
\tgcc -o $@ $^ $(LDLIBS)
--- main.c
#include <math.h>
int main(int argc, char **argv) { return sqrt(argc); }
";
