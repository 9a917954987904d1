gpu_runtime = static_library('gpu_runtime', '../gpu/runtime.cpp', dependencies: internal,
                             override_options: ['optimization=1'])

# The standard kernels. They use only the public API, so that tools can have a copy of their own.
workloads = static_library(
  'workloads',
  files('fft_workload.cpp', 'matmul_workload.cpp', 'solver_workload.cpp', 'staging.cpp',
        'test_bed.cpp'),
  dependencies: internal,
  override_options: ['optimization=1'],
)

tune = static_library('tune', files('candidates.cpp', 'tune.cpp'), dependencies: internal,
                      override_options: ['optimization=1'])
