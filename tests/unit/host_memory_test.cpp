#include "memheap/host_memory.hpp"

#include <cstdlib>
#include <fstream>

#include "base/cpu.hpp"
#include "catch.hpp"

using namespace isomer;
namespace fs = std::filesystem;

namespace {

class FakeSystem {
public:
    FakeSystem() {
        std::string name = fs::temp_directory_path() / "isomer-XXXXXX";
        REQUIRE(mkdtemp(name.data()) != nullptr);
        root_ = name;
        write("proc/meminfo",
              "MemTotal: 9000 kB\nMemAvailable: 8000 kB\nSwapFree: 192 kB\n"
              "CommitLimit: 3000 kB\nCommitted_AS: 1000 kB\n");
    }
    FakeSystem(const FakeSystem&) = delete;
    FakeSystem& operator=(const FakeSystem&) = delete;
    ~FakeSystem() {
        std::error_code ignored;
        fs::remove_all(root_, ignored);
    }

    void write(const fs::path& file, const char* text) const {
        fs::create_directories((root_ / file).parent_path());
        std::ofstream(root_ / file) << text;
    }
    std::size_t available() const { return memheap::available_memory(root_); }

private:
    fs::path root_;
};

}  // namespace

TEST_CASE_METHOD(FakeSystem, "free memory and swap are available") {
    CHECK(available() == 8 * MiB);
}

TEST_CASE_METHOD(FakeSystem, "strict overcommit limits what is available") {
    write("proc/sys/vm/overcommit_memory", "2\n");
    CHECK(available() == 2000 * KiB);
}

TEST_CASE_METHOD(FakeSystem, "an ancestor's cgroup limit binds, less what is not file cache") {
    write("proc/self/cgroup", "0::/job/step\n");
    write("sys/fs/cgroup/job/step/memory.max", "max\n");
    write("sys/fs/cgroup/job/memory.max", "5000\n");
    write("sys/fs/cgroup/job/memory.current", "3000\n");
    write("sys/fs/cgroup/job/memory.stat", "anon 2000\nactive_file 400\ninactive_file 600\n");
    CHECK(available() == 3000);
}

TEST_CASE_METHOD(FakeSystem, "a container sees its version 1 limit at the top of the tree") {
    write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/1f\n0::/\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    write("sys/fs/cgroup/memory/memory.usage_in_bytes", "6000\n");
    CHECK(available() == 0);
    write("sys/fs/cgroup/memory/memory.stat", "total_inactive_file 1500\n");
    CHECK(available() == 500);
}
