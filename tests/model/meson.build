model = executable('model', 'main.cpp', 'meetings.cpp', 'traffic.cpp',
  dependencies: [isomer_dep, threads],
  override_options: as_one_file + ['optimization=1'],
)

# Each path gets its own seed. By hand: see docs/contributing.md.
network = {'SHMEM_SHORTCUT': 'off', 'UCX_NET_DEVICES': 'lo'}
model_paths = {
  'shortcut': {'env': {}, 'epochs': 40, 'pes': 5, 'sanitized': true},
  'packed': {'env': network, 'sanitized': true},
  'native': {'env': network + {'SHMEM_RMA': 'native'}, 'sanitized': true},
  'device_atomics': {'env': {'SHMEM_ATOMICS': 'device', 'UCX_NET_DEVICES': 'lo'}},
  'shaken': {'env': {'SHMEM_SHAKE': '1'}},
  'check': {'env': {'SHMEM_CHECK': 'on'}},
  'hosts': {'env': {}, 'hosts': true},
  'gathered': {'env': {'SHMEM_GATHER_ABOVE': '0'}, 'hosts': true},
  'hosts_native': {'env': {'SHMEM_RMA': 'native'}, 'hosts': true},
}
if libfabric.found()
  ofi = {'SHMEM_SPML': 'ofi', 'FI_PROVIDER': 'tcp', 'FI_TCP_IFACE': 'lo', 'SHMEM_SHORTCUT': 'off'}
  model_paths += {'ofi': {'env': ofi}, 'ofi_native': {'env': ofi + {'SHMEM_RMA': 'native'}}}
endif

seed = 0
foreach name, path : model_paths
  seed += 1
  launch = [oshrun, ['-n', path.get('pes', 3).to_string()]]
  if path.get('hosts', false)
    launch = [require_testbed, [files('../hosts/testbed'), '2', oshrun, '--host', 'host1:2,host2:2']]
  endif
  test('model-' + name, launch[0],
    args: launch[1] + [model, seed.to_string(), path.get('epochs', 10).to_string()],
    env: path['env'],
    depends: transport_plugins,
    suite: ['model'] + (path.get('sanitized', false) ? ['memory_errors'] : []),
    timeout: 120,
  )
endforeach
