test('shake', python,
  args: files('test_shake.py'),
  env: api_environment + {'PYTHONPATH': meson.project_source_root() / 'tests' / 'api'},
  depends: [oshcc, oshrun, libisomer, transport_plugins],
  suite: 'shake',
  timeout: 300,
)
