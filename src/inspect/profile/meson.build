fs = import('fs')
page = fs.read('page.html').replace('{{style}}', fs.read('page.css')).replace('{{script}}', fs.read('page.js'))
page_template = configure_file(
  input: 'page_template.hpp.in',
  output: 'page_template.hpp',
  configuration: {'PAGE': page},
)

profile = declare_dependency(
  sources: files(
    'folder.cpp', 'gather.cpp', 'json.cpp', 'page.cpp', 'profiler.cpp', 'record.cpp',
    'recorder.cpp', 'report.cpp', 'summary.cpp', 'tally.cpp', 'trace.cpp',
  ),
  include_directories: '.',
  dependencies: dependency('nlohmann_json', include_type: 'system'),
)
