test('pages', python, args: files('test_pages.py'),
  env: api_environment + {'PYTHONPATH': meson.project_source_root() / 'tests' / 'api'},
  depends: [oshcc, oshcxx, oshrun, libisomer, generated_headers, race_hooks, race_wraps,
            has_fortran ? [oshfort, fortran_module] : []],
  suite: 'manual',
  timeout: 300,
)
