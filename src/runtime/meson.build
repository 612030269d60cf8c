runtime = declare_dependency(
  link_with: static_library('runtime',
    'active_sets.cpp', 'contexts.cpp', 'endings.cpp', 'forced_exit.cpp', 'heap.cpp',
    'heap_pages.cpp', 'job.cpp', 'roster.cpp', 'space.cpp', 'space_members.cpp', 'spaces.cpp',
    'teams.cpp', 'wiring.cpp', 'messages/messages.cpp', 'messages/relay.cpp', 'messages/rings.cpp',
    'messages/serving.cpp', 'messages/staging.cpp', 'gpu/deadlock_watch.cpp',
    'gpu/pages.cpp', 'gpu/space.cpp',
    dependencies: coll,
    kwargs: library_part,
  ),
  dependencies: coll,
)
