subdir('unit')
subdir('launcher')
