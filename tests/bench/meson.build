# Built so that they keep compiling. The scripts here build their own copies to measure.
foreach name : ['empty', 'features', 'footprint', 'messages', 'progress', 'refill', 'sweep',
                'yardstick']
  executable(name, name + '.c', dependencies: [isomer_dep, threads])
endforeach
wire = executable('wire', 'wire.c', dependencies: isomer_dep)
