spml = declare_dependency(
  link_with: static_library('spml',
    'gpu/access.cpp', 'gpu/errand_ring.cpp', 'gpu/errands.cpp', 'gpu/local_buffers.cpp',
    'gpu/open_device.cpp', 'gpu/request_ring.cpp', 'gpu/route.cpp',
    'net/devices.cpp', 'net/inbox.cpp', 'net/lanes.cpp', 'net/native_channel.cpp',
    'net/native_queue.cpp', 'net/network.cpp',
    'net/outbox.cpp', 'net/packed_channel.cpp', 'net/packet_streams.cpp',
    'net/plugin.cpp', 'net/port.cpp', 'net/progress_thread.cpp', 'net/registered_memory.cpp',
    'shake/backlog.cpp', 'shake/channel.cpp', 'shake/shaker.cpp',
    dependencies: [bootstrap, memheap, public_types],
    kwargs: library_part,
  ),
  dependencies: [bootstrap, memheap, public_types],
)

transports = {}
if ucx.found()
  transports += {'ucx': {
    'sources': files('ucx/admission.cpp', 'ucx/imports.cpp', 'ucx/link.cpp', 'ucx/worker.cpp'),
    # Before 1.13, ucx.pc covers libucs too.
    'library': [ucx, dependency('ucx-ucs', include_type: 'system', required: false)],
  }}
endif

libfabric = dependency('libfabric', version: '>=1.15', required: get_option('ofi'),
  include_type: 'system',
)
if libfabric.found()
  transports += {'ofi': {
    'sources': files('ofi/device.cpp', 'ofi/link.cpp', 'ofi/provider.cpp', 'ofi/sender.cpp',
      'ofi/transfer.cpp', 'ofi/worker.cpp',
    ),
    'library': [libfabric],
  }}
endif
