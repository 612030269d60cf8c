// Every collective that moves data, behind one signature.
#pragma once

#include <span>
#include <string_view>

#include "../harness/values.hpp"

namespace conformance {

// Each routine takes the arguments that it has.
struct CollectiveArguments {
    shmem_team_t team;
    int start;
    int log_stride;
    int size;
    void* dest;
    const void* source;
    std::size_t count;
    int root;
    std::ptrdiff_t dest_stride;
    std::ptrdiff_t source_stride;
    void* work;
    long* sync;
};

struct Collective {
    enum Kind { broadcast, collect, fcollect, alltoall, alltoalls, reduce, inscan, exscan };

    const char* name;
    const Type* type;
    Kind kind;
    Op op;
    bool on_active_set;
    int (*call)(const CollectiveArguments&);
};

std::span<const Collective> collectives();
const Collective& collective_named(std::string_view name);

}  // namespace conformance
