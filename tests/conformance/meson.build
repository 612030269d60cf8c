# Higher levels triple the time to compile the tables of routines, and test nothing more.
quick_to_compile = ['optimization=1']

harness = static_library('harness', 'harness/harness.cpp', 'harness/values.cpp',
  dependencies: isomer_dep,
  override_options: quick_to_compile,
)

conformance_sources = {
  'routines': files(
    'routines/main.cpp',
    'routines/atomic_routines.cpp',
    'routines/barriers.cpp',
    'routines/collective_routines.cpp',
    'routines/collective_trials.cpp',
    'routines/collectives.cpp',
    'routines/contention.cpp',
    'routines/contexts.cpp',
    'routines/generics.c',
    'routines/generics_case.cpp',
    'routines/locks.cpp',
    'routines/memory.cpp',
    'routines/ordering.cpp',
    'routines/progress.cpp',
    'routines/queries.cpp',
    'routines/random_programs.cpp',
    'routines/rma.cpp',
    'routines/rma_routines.cpp',
    'routines/teams.cpp',
    'routines/waits.cpp',
  ),
  'threads': files('threads/threads.cpp'),
  'lifecycle': files('lifecycle/lifecycle.cpp'),
}

conformance_programs = []
conformance_program_named = {}
foreach name, sources : conformance_sources
  program = executable('conformance_' + name, sources,
    link_with: harness,
    dependencies: [isomer_dep, threads],
    override_options: quick_to_compile,
  )
  conformance_programs += program
  conformance_program_named += {name: program}
endforeach

# Every program runs in each configuration: on this host at each of `pes`, and on three test hosts
# in each of `placements`. The suites `memory_errors` and `data_races` repeat some under sanitizers.
through_the_network = {'SHMEM_SHORTCUT': 'off', 'UCX_NET_DEVICES': 'lo'}
placements = {
  'uneven': ['--host', 'host1:2,host2:1,host3:2'],
  'round_robin': ['--host', 'host1:2,host2:2,host3:1', '--map-by', 'node'],
}
conformance_configurations = {
  'shortcut': {'pes': [1, 2, 3, 5], 'env': {}, 'sanitized': true},
  'network': {'pes': [1, 2, 3, 5], 'env': through_the_network, 'sanitized': true},
  'native': {'pes': [3], 'env': through_the_network + {'SHMEM_RMA': 'native'}, 'sanitized': true},
  # A PE's atomics on itself are packets too, which UCX delivers while they are being sent.
  'packed_atomics': {'pes': [2], 'env': {'SHMEM_ATOMICS': 'device', 'SHMEM_RMA': 'packed',
                                         'UCX_NET_DEVICES': 'lo'}},
  'check': {'pes': [2, 3], 'env': {'SHMEM_CHECK': 'on'}, 'sanitized': true},
  'check_network': {'pes': [3], 'env': through_the_network + {'SHMEM_CHECK': 'on'}},
  'hosts': {'placements': ['uneven', 'round_robin'], 'env': {}},
  'hosts_native': {'placements': ['uneven'], 'env': {'SHMEM_RMA': 'native'}},
  'hosts_device_atomics': {'placements': ['uneven'], 'env': {'SHMEM_ATOMICS': 'device'}},
  'shaken': {'pes': [1, 3, 5], 'env': {'SHMEM_SHAKE': '1'}, 'sanitized': true},
  'shaken_network': {'pes': [3], 'env': through_the_network + {'SHMEM_SHAKE': '2'}},
}
if libfabric.found()
  over_libfabric = {'SHMEM_SPML': 'ofi', 'FI_PROVIDER': 'tcp'}
  conformance_configurations += {
    'ofi': {'placements': ['uneven'], 'env': over_libfabric},
    'ofi_native': {'placements': ['uneven'], 'env': over_libfabric + {'SHMEM_RMA': 'native'}},
    'ofi_device_atomics': {'pes': [2], 'env': over_libfabric + {'SHMEM_ATOMICS': 'device'}},
  }
endif

require_testbed = find_program('../hosts/require_testbed')
on_three_hosts = [files('../hosts/testbed'), '3', oshrun]
foreach configuration, choices : conformance_configurations
  launches = {}
  foreach pes : choices.get('pes', [])
    launches += {pes.to_string(): [oshrun, ['-n', pes.to_string()]]}
  endforeach
  foreach placement : choices.get('placements', [])
    launches += {placement: [require_testbed, on_three_hosts + placements[placement]]}
  endforeach

  foreach launch, command : launches
    foreach name, program : conformance_program_named
      suites = ['conformance']
      if choices.get('sanitized', false) and launch == '3'
        suites += 'memory_errors'
        # ThreadSanitizer cannot see the ordering in UCX's own atomics.
        if name == 'threads' and configuration != 'native'
          suites += 'data_races'
        endif
      endif
      test('@0@-@1@-@2@'.format(name, configuration, launch), command[0],
        args: command[1] + [program],
        env: choices['env'],
        depends: transport_plugins,
        suite: suites,
        timeout: 300,
      )
    endforeach
    if launch not in ['1', '2', '5']
      test('global_exit-@0@-@1@'.format(configuration, launch), command[0],
        args: command[1] + [conformance_program_named['lifecycle'], 'init.global_exit'],
        env: choices['env'],
        depends: transport_plugins,
        suite: 'conformance',
        timeout: 60,
      )
    endif
  endforeach
endforeach

test('coverage', python,
  args: [files('test_coverage.py'), conformance_programs],
  suite: 'conformance',
)
