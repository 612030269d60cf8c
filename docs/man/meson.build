settings_page = executable('settings_page', 'settings_page.cpp', dependencies: base)
settings_manual = custom_target(output: 'isomer-settings.7',
  command: [settings_page, 'man'], capture: true,
  install: true, install_dir: get_option('mandir') / 'man7')

install_man('oshcc.1', 'oshinfo.1', 'oshrun.1')
install_symlink('oshc++.1', pointing_to: 'oshcc.1', install_dir: get_option('mandir') / 'man1')
