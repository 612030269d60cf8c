# Unoptimised, where it is hardest for --check to find the program's line.
owners = executable('owners', 'owners.cpp', dependencies: isomer_dep,
  override_options: ['optimization=0', 'debug=true'])

test('header', python, args: files('test_header.py'),
  env: api_environment + {
    'PYTHONPATH': meson.project_source_root() / 'tests' / 'api',
    'OWNERS': owners.full_path(),
  },
  depends: [owners, oshcxx, oshrun, transport_plugins],
  suite: 'cxx',
  timeout: 300,
)
