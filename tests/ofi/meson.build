ofi_tests = executable('ofi_tests', 'link_test.cpp', 'strict_provider.cpp', transports['ofi']['sources'],
  objects: unit_tests.extract_objects('main.cpp'),
  link_args: '-Wl,--wrap=fi_getinfo,--wrap=fi_fabric',
  dependencies: [base, libfabric, dependency('catch2', include_type: 'system')],
  override_options: ['optimization=0'],
)
test('link', ofi_tests, env: {'FI_PROVIDER': 'tcp'}, suite: ['ofi', 'memory_errors'], timeout: 120)
