bootstrap = declare_dependency(
  link_with: static_library('bootstrap',
    'launcher.cpp', pmix.found() ? 'pmix.cpp' : 'without_pmix.cpp', 'singleton.cpp',
    dependencies: [base, pmix],
    kwargs: library_part,
  ),
  dependencies: base,
)
