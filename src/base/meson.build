base = declare_dependency(
  link_with: static_library('base',
    'backoff.cpp', 'settings.cpp', 'text.cpp', 'threads.cpp',
    include_directories: internal_includes,
    dependencies: fmt,
    gnu_symbol_visibility: 'inlineshidden',
  ),
  include_directories: internal_includes,
  dependencies: [fmt, threads],
)
