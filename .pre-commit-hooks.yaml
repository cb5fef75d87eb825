# A link depends on files that a commit does not touch, so each hook checks the whole project once.
- id: forelink
  name: forelink
  description: Predict link failures. pre-commit builds forelink from this repository, which needs cargo.
  entry: forelink --check
  language: python
  files: &checked '(?i)(\.(c|cc|cpp|cxx|h|hh|hpp|cu|cuh|cuf|hip|f|for|ftn|fpp|f77|f90|f95|f03|f08|fypp|inc|in|mk|make|cmake|am|m4|sh|bash|csh|slurm|sbatch|pbs|lsf)|(^|/)((gnu)?makefile[^/]*|make\.[^/]+|CMakeLists\.txt|CMakePresets\.json|meson\.(build|options)|meson_options\.txt|configure\.ac|(fpm|forelink)\.toml))$'
  pass_filenames: false
  require_serial: true
- id: forelink-installed
  name: forelink
  description: Predict link failures, with the forelink on PATH.
  entry: forelink --check
  language: system
  files: *checked
  pass_filenames: false
  require_serial: true
