generate = [python, files('../src/api/generate.py'), meson.project_version(), '@INPUT@', '@OUTPUT@']
routine_table = files('../src/api/communication_table.py', '../src/api/extension_table.py',
  '../src/api/inline_forms.py', '../src/api/routine.py', '../src/api/routine_table.py',
  '../src/api/vocabulary.py')

generated_headers = []
foreach header : ['shmem.h', 'shmemx.h', 'pshmem.h']
  generated_headers += custom_target(input: header + '.in', output: header,
    command: generate, depend_files: routine_table,
    install: true, install_dir: get_option('includedir'))
endforeach
subdir('isomer')
install_headers('mpp/shmem.h', 'mpp/shmemx.h', 'mpp/pshmem.h', subdir: 'mpp')

public_types = declare_dependency(include_directories: include_directories('.'))
headers = declare_dependency(sources: generated_headers, dependencies: public_types)
