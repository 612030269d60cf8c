tools_common = declare_dependency(
  link_with: static_library('tools_common', 'common/command.cpp', dependencies: base),
  dependencies: base,
)

# Installed folders are relative to the executable's own, so that an install can be moved.
install_folders = {}
foreach option : ['includedir', 'libdir']
  install_folders += {option: run_command(python, '-c',
    'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")',
    get_option('prefix') / get_option(option), get_option('prefix') / get_option('bindir'),
    check: true).stdout()}
endforeach

compiler_wrapper = static_library('compiler_wrapper',
  'oshcc/layout.cpp', 'oshcc/linking.cpp', 'oshcc/wrapper.cpp',
  cpp_args: [
    '-DISOMER_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DISOMER_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
    '-DISOMER_INCLUDE_FROM_BIN="@0@"'.format(install_folders['includedir']),
    '-DISOMER_LIB_FROM_BIN="@0@"'.format(install_folders['libdir']),
  ],
  dependencies: tools_common,
)
oshcc = executable('oshcc', 'oshcc/main_c.cpp',
  link_with: compiler_wrapper, dependencies: tools_common, install: true)
oshcxx = executable('oshc++', 'oshcc/main_cxx.cpp',
  link_with: compiler_wrapper, dependencies: tools_common, install: true)
foreach alias : ['oshcxx', 'oshCC']
  install_symlink(alias, pointing_to: 'oshc++', install_dir: get_option('bindir'))
endforeach

oshrun = executable('oshrun',
  'oshrun/allocation.cpp', 'oshrun/binding.cpp', 'oshrun/environment.cpp', 'oshrun/hand_off.cpp',
  'oshrun/hosts.cpp', 'oshrun/launcher.cpp', 'oshrun/line_sink.cpp', 'oshrun/local_job.cpp',
  'oshrun/main.cpp', 'oshrun/options.cpp', 'oshrun/output.cpp', 'oshrun/pmix_server.cpp',
  'oshrun/processes.cpp', 'oshrun/referee.cpp', 'oshrun/signals.cpp', 'oshrun/translation.cpp',
  dependencies: [tools_common, pmix, hwloc, dependency('CLI11', include_type: 'system')],
  install: true,
)
