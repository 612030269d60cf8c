subdir('profile')

inspect = declare_dependency(
  link_with: static_library('inspect',
    'observer.cpp',
    'source_location.cpp',
    dependencies: [runtime, libdw, profile],
    gnu_symbol_visibility: 'inlineshidden',
  ),
  dependencies: [runtime, libdw],
)
