coll = declare_dependency(
  link_with: static_library('coll',
    'alltoall.cpp', 'broadcast.cpp', 'collect.cpp', 'combine.cpp', 'fiber.cpp', 'gpu.cpp', 'group.cpp',
    'islands.cpp', 'kernels.cpp', 'reduce.cpp', 'requests.cpp', 'scan.cpp', 'selection.cpp',
    'slices.cpp', 'slots.cpp',
    # Fused multiply-adds would give different bits on different CPUs.
    # And clang would warn of each type, such as long double, that it cannot vectorise.
    cpp_args: ['-ffp-contract=off', cpp.get_supported_arguments('-Wno-pass-failed')],
    dependencies: core,
    kwargs: library_part,
  ),
  dependencies: core,
)
