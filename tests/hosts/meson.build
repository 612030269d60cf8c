require_testbed = find_program('require_testbed')

foreach launcher : ['mpirun', 'prterun', 'srun']
  test('hand_off_to_' + launcher, require_testbed,
    args: [python.full_path(), files('test_hand_off.py'), launcher],
    env: launcher_env, depends: launcher_depends, suite: 'hosts', timeout: 300, priority: starts_first)
endforeach

test('network', require_testbed,
  args: [python.full_path(), files('test_network.py'),
         executable('network', 'network.c', dependencies: isomer_dep)],
  env: launcher_env, depends: launcher_depends, suite: 'hosts', timeout: 300, priority: starts_first)
