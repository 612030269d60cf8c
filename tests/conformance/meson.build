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

# Every program runs in each configuration, at each of its numbers of PEs.
through_the_network = {'SHMEM_SHORTCUT': 'off', 'UCX_NET_DEVICES': 'lo'}
conformance_configurations = {
  'shortcut': {'pes': [1, 2, 3, 5], 'env': {}},
  'network': {'pes': [1, 2, 3, 5], 'env': through_the_network},
}

foreach configuration, choices : conformance_configurations
  foreach pes : choices['pes']
    foreach name, program : conformance_program_named
      test('@0@-@1@-@2@'.format(name, configuration, pes), oshrun,
        args: ['-n', pes.to_string(), program],
        env: choices['env'],
        depends: transport_plugins,
        suite: 'conformance',
        timeout: 120,
      )
    endforeach
  endforeach
  test('global_exit-' + configuration, oshrun,
    args: ['-n', '3', conformance_program_named['lifecycle'], 'init.global_exit'],
    env: choices['env'],
    depends: transport_plugins,
    suite: 'conformance',
  )
endforeach

test('coverage', python,
  args: [files('test_coverage.py'), conformance_programs],
  suite: 'conformance',
)
