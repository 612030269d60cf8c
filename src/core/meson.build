core = declare_dependency(
  link_with: static_library('core',
    'arguments.cpp', 'board.cpp', 'conditions.cpp', 'context.cpp', 'lock.cpp', 'numbering.cpp',
    'wait.cpp',
    dependencies: [spml, public_types],
    kwargs: library_part,
  ),
  dependencies: [spml, public_types],
)
