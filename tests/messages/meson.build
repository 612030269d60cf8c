message_programs = {}
foreach name : ['delivery', 'extensions', 'floods', 'misuse', 'relays', 'waiting']
  message_programs += {name: executable(name, name + '.c', dependencies: [isomer_dep, threads])}
endforeach

# The flood comes first, while the peak of memory is still low.
delivery = [message_programs['delivery'],
  'flood', 'every_shape', 'long_messages', 'polling', 'phases', 'late_sender', 'threads']
light_delivery = [delivery[0], 'every_shape', 'long_messages', 'polling', 'phases']
relays = [message_programs['relays'],
  'flood', 'chains', 'sending_past_a_barrier', 'busy_handlers', 'from_replies',
  'tree', 'any_size', 'threads']

loopback = {'UCX_NET_DEVICES': 'lo', 'FI_PROVIDER': 'tcp', 'FI_TCP_IFACE': 'lo'}
no_shortcut = loopback + {'SHMEM_SHORTCUT': 'off'}
both_sanitizers = {'2': ['memory_errors', 'data_races']}  # By the number of PEs.
message_configurations = {
  'shortcut': {'pes': [1, 2, 5], 'env': {}, 'sanitized': both_sanitizers},
  'network': {'pes': [2, 3], 'env': no_shortcut, 'sanitized': both_sanitizers},
  'native': {'pes': [3], 'env': no_shortcut + {'SHMEM_RMA': 'native'},
             # ThreadSanitizer cannot see the ordering in UCX's own atomics.
             'sanitized': {'3': ['memory_errors']}},
  'shake': {'pes': [3], 'env': loopback + {'SHMEM_SHAKE': 'on'}, 'command': light_delivery},
  'check': {'pes': [3], 'env': {'SHMEM_CHECK': 'on'}},
  'device_atomics': {'pes': [2], 'env': loopback + {'SHMEM_ATOMICS': 'device'}},
}
if 'ofi' in transports
  message_configurations += {'ofi': {'pes': [3], 'env': no_shortcut + {'SHMEM_SPML': 'ofi'}}}
endif

foreach configuration, choices : message_configurations
  foreach pes : choices['pes']
    suites = ['messages'] + choices.get('sanitized', {}).get(pes.to_string(), [])
    test('delivery-@0@-@1@'.format(configuration, pes), oshrun,
      args: ['-n', pes.to_string(), choices.get('command', delivery)],
      env: choices['env'], depends: transport_plugins, suite: suites, timeout: 120)
  endforeach
  test('waiting-' + configuration, oshrun, args: ['-n', '3', message_programs['waiting']],
    env: choices['env'], depends: transport_plugins, timeout: 120,
    suite: ['messages'] + (configuration == 'shortcut' ? both_sanitizers['2'] : []))
endforeach

foreach configuration, counts : {'shortcut': [1, 2, 5], 'network': [4], 'check': [3]}
  foreach pes : counts
    test('relays-@0@-@1@'.format(configuration, pes), oshrun, args: ['-n', pes.to_string(), relays],
      env: message_configurations[configuration]['env'], depends: transport_plugins, timeout: 120,
      suite: ['messages'] + (pes in [2, 4] ? both_sanitizers['2'] : []))
  endforeach
endforeach

foreach configuration : ['network', 'native']
  test('floods-' + configuration, oshrun, args: ['-n', '2', message_programs['floods']],
    env: message_configurations[configuration]['env'], depends: transport_plugins, timeout: 120,
    suite: ['messages'] + (configuration == 'network' ? both_sanitizers['2'] : []))
endforeach

test('misuse', python, args: [files('test_misuse.py'), oshrun, message_programs['misuse']],
  suite: 'messages', timeout: 120)
test('extensions', oshrun, args: ['-n', '3', message_programs['extensions'], '0'],
  suite: 'messages')

hosts_scenarios = {
  'delivery': delivery,
  'floods': message_programs['floods'],
  'relays': relays,
  'waiting': message_programs['waiting'],
  'extensions': [message_programs['extensions'], '0', '2'],
  'hash_table': example_programs['hash_table'],
}
foreach name, command : hosts_scenarios
  test(name + '-hosts', find_program('../hosts/require_testbed'),
    args: [files('../hosts/testbed'), '2', oshrun, '--host', 'host1:2,host2:2', command],
    depends: transport_plugins, suite: 'messages', timeout: 120)
endforeach
foreach name : ['delivery', 'floods', 'relays', 'waiting']
  test(name + '-gathered', find_program('../hosts/require_testbed'),
    args: [files('../hosts/testbed'), '2', oshrun, '--host', 'host1:4,host2:2',
           hosts_scenarios[name]],
    env: {'SHMEM_GATHER_ABOVE': '0'},
    depends: transport_plugins, suite: 'messages', timeout: 120)
endforeach
