#include "memheap/backing_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"

namespace isomer::memheap {
namespace {

struct stat status_of(int descriptor) {
    struct stat status {};
    fstat(descriptor, &status);
    return status;
}

}  // namespace

BackingFile::BackingFile() : file_(memfd_create("isomer", MFD_CLOEXEC)) {
    if (!file_) fail_with_errno("could not create symmetric memory");
}

FileDescriptor BackingFile::open(const FileName& name) {
    const std::string path = fmt::format("/proc/{}/fd/{}", name.pid, name.descriptor);
    // Across PID namespaces the path may lead to some other file, which we must not open.
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || status.st_ino != name.inode) return {};
    return FileDescriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

std::size_t BackingFile::size_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur;
}

FileName BackingFile::name() const {
    return {getpid(), file_.get(), status_of(file_.get()).st_ino};
}

std::size_t BackingFile::resident_bytes() const {
    return static_cast<std::size_t>(status_of(file_.get()).st_blocks) * 512;
}

void BackingFile::resize(std::size_t size) const {
    if (size > size_limit()) {
        fail("symmetric memory needs {} bytes, but ulimit -f allows {}", size, size_limit());
    }
    if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0) {
        fail_with_errno("could not size symmetric memory");
    }
}

void BackingFile::discard(std::size_t offset, std::size_t size) const {
    if (fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(offset), static_cast<off_t>(size)) != 0) {
        fail_with_errno("could not release symmetric memory");
    }
}

void BackingFile::for_each_touched(std::size_t offset, std::size_t size,
                                   FunctionRef<void(std::size_t, std::size_t)> visit) const {
    const auto end = static_cast<off_t>(offset + size);
    for (auto at = static_cast<off_t>(offset); at < end;) {
        const off_t data = lseek(file_.get(), at, SEEK_DATA);
        if (data < 0 || data >= end) return;
        at = std::min(lseek(file_.get(), data, SEEK_HOLE), end);
        visit(data, at - data);
    }
}

}  // namespace isomer::memheap
