project('isomer', 'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['buildtype=release', 'c_std=gnu11', 'cpp_std=c++20', 'warning_level=2'],
)

add_project_arguments('-DISOMER_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')

cpp = meson.get_compiler('cpp')
oldest_compiler = {'gcc': '11', 'clang': '14'}.get(cpp.get_id(), '0')
if cpp.version().version_compare('<' + oldest_compiler)
  error('@0@ @1@ has too little of C++20: set CC and CXX to version @2@ or later'.format(
    cpp.get_id(), cpp.version(), oldest_compiler))
endif
# Only the API is exported, so the compiler may inline and analyse the rest.
add_project_arguments('-fno-semantic-interposition', language: 'cpp')
if get_option('b_sanitize') == 'thread'
  # It does not model fences, and gcc says so at each one.
  add_project_arguments(cpp.get_supported_arguments('-Wno-tsan'), language: 'cpp')
endif
if not cpp.has_header_symbol('unistd.h', 'closefrom')
  add_project_arguments('-include', meson.project_source_root() / 'src/base/old_glibc.hpp',
    language: 'cpp')
endif
python = find_program('python3')
threads = dependency('threads')
whole = not get_option('unit_tests_only')
fmt = dependency('fmt', version: '>=8.1', include_type: 'system', required: whole)
if not fmt.found()  # Debian's cross compilers see the build machine's headers.
  fmt = declare_dependency(compile_args: '-DFMT_HEADER_ONLY')
endif
pmix = dependency('pmix', version: '>=3.2', include_type: 'system', required: whole)
ucx = dependency('ucx', version: '>=1.12', include_type: 'system', required: get_option('ucx'))
hwloc = dependency('hwloc', version: '>=2.1', include_type: 'system', required: whole)
libdw = dependency('libdw', include_type: 'system', required: whole)

wanted = get_option('fortran').disable_auto_if(not whole)
has_fortran = add_languages('fortran', native: false, required: wanted)
if has_fortran
  fortran = meson.get_compiler('fortran')
  has_fortran = wanted.require(fortran.get_id() == 'gcc' and fortran.version().version_compare('>=12'),
    error_message: 'set FC to gfortran 12 or later').allowed()
endif
summary('Fortran', has_fortran, bool_yn: true)
# For programs that include shmem.fh: SHPALLOC takes a Cray pointer, and SHMEM_PUTMEM any type.
fortran_flags = ['-fcray-pointer', '-fallow-argument-mismatch']

# A target's files are compiled as one, because most of a file's time goes on the headers that they
# share. So the files of a folder cannot use one private name for two things.
as_one_file = ['unity=on', 'unity_size=100']
if cpp.get_id() == 'gcc'
  # Its usual budget for inlining runs out in a file that large, and the hot paths then make calls.
  add_project_arguments('--param=inline-unit-growth=200', language: 'cpp')
endif
library_part = {'gnu_symbol_visibility': 'inlineshidden', 'override_options': as_one_file}
internal_includes = include_directories('.', 'src')

# In layer order: each folder includes only from those before it.
subdir('include')
subdir('src/base')
subdir('src/bootstrap')
subdir('memheap')
subdir('spml')
subdir('src/core')
subdir('src/coll')
subdir('src/runtime')
subdir('src/inspect')
subdir('src/api')
if not whole
  subdir('tests/unit')
  subdir_done()
endif
if has_fortran
  subdir('src/api/fortran')
endif
subdir('src/cuda')
subdir('src')
summary('CUDA', cuda_plugin.length() > 0, bool_yn: true)
subdir('packaging')
subdir('src/tools')
subdir('docs/man')

if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
