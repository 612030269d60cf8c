ofi_tests = executable('ofi_tests', 'link_test.cpp', 'strict_provider.cpp', transports['ofi']['sources'],
  link_args: '-Wl,--wrap=fi_getinfo,--wrap=fi_fabric',
  dependencies: [base, libfabric, catch2],
  override_options: as_one_file + ['optimization=0'],
)
test('link', ofi_tests, env: {'FI_PROVIDER': 'tcp'}, suite: ['ofi', 'memory_errors'], timeout: 120)
