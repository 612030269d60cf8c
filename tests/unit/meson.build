unit_tests = executable('unit_tests',
  'allocator_test.cpp', 'collective_parts_test.cpp', 'host_memory_test.cpp', 'inbox_test.cpp',
  'main.cpp', 'numbering_test.cpp', 'settings_test.cpp',
  dependencies: [coll, dependency('catch2', include_type: 'system')],
  # Catch2 takes a minute to optimise.
  override_options: ['optimization=0'],
)
test('unit', unit_tests, suite: ['unit', 'memory_errors'], timeout: 120)
test('layers', python, args: files('test_layers.py'), suite: 'unit')
