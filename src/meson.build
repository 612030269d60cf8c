libisomer = shared_library('isomer', entry_points,
  link_whole: api,
  dependencies: [inspect, headers],
  gnu_symbol_visibility: 'inlineshidden',
  # It is never unloaded: it has threads, and fork and exit handlers.
  link_args: ['-Wl,--version-script=' + exports_map.full_path(), '-Wl,-z,nodelete'],
  link_depends: exports_map,
  version: meson.project_version(),
  install: true,
)

# The library loads these from its own folder.
transport_plugins = []
foreach name, plugin : transports
  transport_plugins += shared_module('isomer-' + name, plugin['sources'],
    dependencies: [base, plugin['library']],
    kwargs: library_part,
    install: true,
  )
endforeach

isomer_dep = declare_dependency(link_with: libisomer, link_args: '-lm', dependencies: headers)
meson.override_dependency('isomer', isomer_dep)
