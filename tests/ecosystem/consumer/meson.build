project('consumer', 'c')

# An installed Isomer if there is one, and otherwise subprojects/isomer.
hello = executable('hello', 'hello.c', dependencies: dependency('isomer'), install: true)
test('hello', find_program('oshrun'), args: ['-n', '2', hello])
