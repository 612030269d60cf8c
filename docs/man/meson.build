settings_page = executable('settings_page', 'settings_page.cpp', dependencies: base)
settings_manual = custom_target(output: 'isomer-settings.7',
  command: [settings_page, 'man'], capture: true,
  install: true, install_dir: get_option('mandir') / 'man7')

install_man('oshcc.1', 'oshinfo.1', 'oshrun.1')
install_symlink('oshc++.1', pointing_to: 'oshcc.1', install_dir: get_option('mandir') / 'man1')
if has_fortran
  install_symlink('oshfort.1', pointing_to: 'oshcc.1', install_dir: get_option('mandir') / 'man1')
endif

# A page for each family of routines, from the table and the sentences in routines/.
routine_pages = custom_target(input: 'routine_pages.py', output: 'man3', depfile: 'man3.d',
  command: [python, '@INPUT@', '@OUTPUT@', '@DEPFILE@'], depend_files: routine_table,
  install: true, install_dir: get_option('mandir'))
