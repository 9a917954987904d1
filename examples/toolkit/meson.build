# ahead_of_time.cu is built by test_consumer_cuda.py, with the commands in its first comment.
nvcc = find_program('nvcc', required: false)
if not nvcc.found()
  subdir_done()
endif
toolkit = fs.parent(fs.parent(nvcc.full_path()))

libraries = [meson.get_compiler('c').find_library('m')]
foreach name : ['nvrtc', 'nvJitLink', 'cudart']
  libraries += meson.get_compiler('c').find_library(name, dirs: toolkit / 'lib64', required: false,
                                                    disabler: true)
endforeach
executable('at_run_time', 'at_run_time.c', c_args: ['-isystem', toolkit / 'include'],
           dependencies: [inlay_dep, libraries])
