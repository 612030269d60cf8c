member = executable('member', 'member.c', dependencies: isomer_dep)
joining_env = launcher_env
joining_env.set('TEST_MEMBER', member.full_path())
test('joining', require_testbed, args: [python.full_path(), files('test_joining.py')],
  env: joining_env, depends: launcher_depends + member, suite: 'hosts', timeout: 300)

if get_option('b_sanitize') == 'none'
  test('python', python, args: files('test_python.py'),
    env: launcher_env, depends: launcher_depends, suite: 'launcher', timeout: 180)

  # The run path makes the loader note the program's folder, where the library looks for plug-ins.
  stranger = executable('stranger', 'stranger.cpp', dependencies: [runtime, headers],
    build_rpath: '$ORIGIN', override_options: ['optimization=0'])
  test('secret', require_testbed,
    args: [files('../hosts/testbed'), '3', python.full_path(), files('test_secret.py'), stranger,
           transport_plugins],
    env: launcher_env, depends: launcher_depends, suite: 'hosts', timeout: 180)
endif
