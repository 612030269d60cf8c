test('soft_roce', find_program('require_rdmabed'),
  args: ['env', 'BUILD_FOLDER=' + meson.project_build_root(), '/usr/bin/python3',
         meson.current_source_dir() / 'test_rdma.py', '-v'],
  depends: [executable('scenarios', 'scenarios.c', dependencies: isomer_dep), wire,
            conformance_programs, model, oshrun, transport_plugins],
  suite: 'rdma',
  is_parallel: false,  # The emulator keeps two cores busy.
  timeout: 1200,
)
