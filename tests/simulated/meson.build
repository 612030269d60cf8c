simulated_tests = executable('simulated_tests',
  'job.cpp', 'link.cpp', 'memory_test.cpp', 'ordering_test.cpp', 'progress_test.cpp',
  'rings_test.cpp', '../../src/runtime/messages/relay.cpp',
  '../../src/runtime/messages/rings.cpp', '../../src/runtime/messages/staging.cpp',
  dependencies: [spml, catch2],
  override_options: as_one_file + ['optimization=0'],
)
# An answer waits behind a window or two of data, which a sanitizer can take a second to copy.
cases = get_option('b_sanitize') == 'none' ? [] : ['~[real_time]']
test('link', simulated_tests, args: cases,
  suite: ['simulated', 'memory_errors', 'data_races'], timeout: 300)
