// How much memory the system would let this host's PEs have. Touching shared memory past that
// point kills the process, so the heap asks first.
#pragma once

#include <cstddef>
#include <filesystem>

namespace isomer::memheap {

// RAM and swap.
std::size_t installed_memory();

// The least of what the kernel and every enclosing cgroup still have to give. `root` is the
// folder that holds proc and sys.
std::size_t available_memory(const std::filesystem::path& root = "/");

}  // namespace isomer::memheap
