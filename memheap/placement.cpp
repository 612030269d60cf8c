#include "memheap/placement.hpp"

#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>

#include <array>
#include <filesystem>
#include <optional>

namespace isomer::memheap {
namespace {

std::optional<unsigned> only_allowed_node() {
    unsigned node = 0;
    cpu_set_t allowed;
    if (getcpu(nullptr, &node) != 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return {};
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        std::error_code absent;
        const std::string link = fmt::format("/sys/devices/system/node/node{}/cpu{}", node, cpu);
        if (!std::filesystem::exists(link, absent)) return {};
    }
    return node;
}

}  // namespace

void prefer_local_node(const Segment& segment) {
    int policy = MPOL_DEFAULT;
    syscall(SYS_get_mempolicy, &policy, nullptr, 0, nullptr, 0);
    const std::optional<unsigned> node = only_allowed_node();
    constexpr unsigned most_nodes = 1024;
    if (!segment.is_writable() || policy != MPOL_DEFAULT || !node || *node >= most_nodes) return;

    std::array<std::uint64_t, most_nodes / 64> nodes{};
    nodes.at(*node / 64) = std::uint64_t{1} << (*node % 64);
    // On shared memory the policy belongs to the file, so it binds every process that maps it.
    syscall(SYS_mbind, segment.start, segment.reserve, MPOL_PREFERRED, nodes.data(), most_nodes + 1,
            0);
}

}  // namespace isomer::memheap
