base = declare_dependency(
  link_with: static_library('base',
    'backoff.cpp', 'settings.cpp', 'text.cpp', 'threads.cpp',
    include_directories: internal_includes,
    dependencies: fmt,
    kwargs: library_part,
  ),
  include_directories: internal_includes,
  dependencies: [fmt, threads],
)
