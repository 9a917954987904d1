# Independent results in extended precision, for the tuner, the tests and the benchmarks.
reference = static_library(
  'reference',
  files('dft.cpp', 'matrix.cpp', 'numbers.cpp'),
  files('dense.cpp', 'solver_problems.cpp', 'solver_ratios.cpp'),
  dependencies: internal,
  override_options: ['optimization=2', 'b_sanitize=none'],
)
