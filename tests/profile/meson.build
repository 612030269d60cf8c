profile_environment = api_environment + {'PYTHONPATH': meson.project_source_root() / 'tests' / 'api'}

foreach name : ['profile', 'page']
  test(name, python,
    args: files('test_@0@.py'.format(name)),
    env: profile_environment,
    depends: [oshcc, oshrun, libisomer, transport_plugins],
    suite: 'profile',
    timeout: 300,
  )
endforeach

test('profile-hosts', require_testbed,
  args: [files('../hosts/testbed'), '3', python.full_path(), files('test_hosts.py')],
  env: profile_environment,
  depends: [oshcc, oshrun, libisomer, transport_plugins],
  suite: 'profile',
  timeout: 300,
)
