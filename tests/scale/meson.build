collective_extensions = executable('collectives', 'collectives.c',
  dependencies: [isomer_dep, threads])
all_scenarios = [collective_extensions, 'together', 'in_teams', 'unattended', 'threads', 'ragged',
  'real_atomics', 'user_pointers', 'blocking', 'rounding', 'streams']

foreach name, choices : {
  'shortcut': {'env': {}, 'sanitizers': ['memory_errors']},
  'network': {'env': no_shortcut, 'sanitizers': ['data_races']},
  'device_atomics': {'env': no_shortcut + {'SHMEM_ATOMICS': 'device'}},
  'shake': {'env': loopback + {'SHMEM_SHAKE': 'on'}},
  'check': {'env': {'SHMEM_CHECK': 'on'}},
}
  test('extensions-' + name, oshrun, args: ['-n', '3', all_scenarios], env: choices['env'],
    depends: transport_plugins, suite: ['scale', choices.get('sanitizers', [])], timeout: 120)
endforeach
test('mistakes', python, args: [files('test_mistakes.py'), oshrun, collective_extensions],
  suite: 'scale', timeout: 120)

foreach name, arguments : {
  'uneven': ['--host', 'host1:3,host2:1,host3:2', all_scenarios],
  # More blocks than a scan of 2,000 bytes has slices.
  'dealt': ['--host', 'host1:12,host2:11,host3:11', '--map-by', 'node', collective_extensions,
            'blocking', 'ragged'],
}
  test('extensions-' + name, find_program('../hosts/require_testbed'),
    args: [files('../hosts/testbed'), '3', oshrun, arguments],
    depends: transport_plugins, suite: 'scale', timeout: 300)
endforeach

if get_option('b_sanitize') == 'none'  # It asks the allocator how much is in use.
  census = executable('census', 'census.cpp', dependencies: [runtime, headers],
    override_options: ['optimization=2'])
  test('census', find_program('../hosts/require_testbed'),
    args: [python.full_path(), files('test_census.py'), census, oshrun,
           meson.project_build_root() / 'src'],
    depends: transport_plugins, suite: 'scale', timeout: 300)
endif
