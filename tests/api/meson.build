api_environment = {
  'TOOLS_FOLDER': meson.project_build_root() / 'src' / 'tools',
  'LIBRARY': libisomer.full_path(),
  'PYTHONDONTWRITEBYTECODE': '1',
}

foreach name : ['bad_input', 'exports', 'headers', 'inline', 'memory', 'programs', 'surroundings']
  test(name, python,
    args: files('test_@0@.py'.format(name)),
    env: api_environment,
    depends: [oshcc, oshcxx, oshrun, libisomer, transport_plugins],
    suite: 'api',
    timeout: 300,
  )
endforeach
