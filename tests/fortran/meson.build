if not has_fortran
  subdir_done()
endif

test('fortran', python, args: files('test_fortran.py'),
  env: api_environment + {
    'PYTHONPATH': meson.project_source_root() / 'tests' / 'api',
    'MODULE_SOURCE': meson.project_build_root() / 'include' / 'shmem.f90',
  },
  depends: [oshfort, oshrun, fortran_module, generated_headers, libisomer, transport_plugins,
            race_hooks, race_wraps],
  suite: 'fortran',
  timeout: 300,
)
