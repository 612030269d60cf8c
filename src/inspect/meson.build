inspect = declare_dependency(
  link_with: static_library('inspect',
    'observer.cpp',
    dependencies: runtime,
    gnu_symbol_visibility: 'inlineshidden',
  ),
  dependencies: runtime,
)
