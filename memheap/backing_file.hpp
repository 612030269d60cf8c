// The one anonymous file behind a PE's symmetric memory. It is sparse, so it costs memory only
// where touched, takes no /dev/shm space, and vanishes with the last process that maps it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/file_descriptor.hpp"
#include "base/function_ref.hpp"

namespace isomer::memheap {

// What another process on this host needs to open the file.
struct FileName {
    int pid = 0;
    int descriptor = -1;
    std::uint64_t inode = 0;
};

class BackingFile {
public:
    BackingFile();

    // Invalid when the system hides the owner from us, as a container for each PE does.
    static FileDescriptor open(const FileName& name);
    // The largest size that `ulimit -f` allows.
    static std::size_t size_limit();

    int descriptor() const { return file_.get(); }
    FileName name() const;
    std::size_t resident_bytes() const;

    void resize(std::size_t size) const;
    // Returns whole pages to the system; they read as zero afterwards.
    void discard(std::size_t offset, std::size_t size) const;
    // Visits the parts of a range that have ever been touched.
    void for_each_touched(std::size_t offset, std::size_t size,
                          FunctionRef<void(std::size_t offset, std::size_t size)> visit) const;

private:
    FileDescriptor file_;
};

}  // namespace isomer::memheap
