subdir('unit')
subdir('launcher')
subdir('conformance')
subdir('api')
