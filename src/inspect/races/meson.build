subdir('hooks')

races = static_library('races',
  'detector.cpp', 'ledger.cpp', 'meeting.cpp', 'post.cpp', 'reporter.cpp', 'sites.cpp',
  'streams.cpp', 'tracker.cpp', 'turn.cpp',
  dependencies: runtime,
  kwargs: library_part,
)
