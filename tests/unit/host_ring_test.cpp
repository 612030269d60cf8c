#include "bootstrap/host_ring.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <thread>

#include "tests/unit/catch.hpp"

namespace {

// Each place is a thread. The one at `absent` leaves the ring once it has been joined.
template <class Body>
void on_every_place(int size, int absent, Body body) {
    using isomer::bootstrap::HostRing;
    std::deque<HostRing> rings;
    std::vector<std::string> addresses(size);
    for (int place = 0; place < size; ++place)
        rings.emplace_back(place, size).listen(addresses[place] = HostRing::random_address());
    for (HostRing& ring : rings) ring.connect(addresses[ring.next_place()]);
    for (HostRing& ring : rings) ring.accept();
    std::vector<std::jthread> threads;
    threads.reserve(size);
    for (int place = 0; place < size; ++place) {
        threads.emplace_back([&, place] {
            HostRing ring = std::move(rings[place]);
            if (place != absent) body(ring, place);
        });
    }
}

// Each file's length is its owner's place. Gives the places that were visited with their own file.
std::vector<int> share_files(isomer::bootstrap::HostRing& ring, int place) {
    const isomer::FileDescriptor mine(memfd_create("test", MFD_CLOEXEC));
    if (ftruncate(mine.get(), place) != 0) return {};
    std::vector<int> visited = {place};
    ring.share(mine.get(), [&](int owner, int file) {
        visited.push_back(lseek(file, 0, SEEK_END) == owner ? owner : -1);
    });
    std::ranges::sort(visited);
    return visited;
}

}  // namespace

TEST_CASE("every place of a ring gets each other's descriptor once, and nothing is left in it") {
    for (const int size : {1, 2, 3, 7, 8, 9, 16, 17, 25, 43, 64}) {
        CAPTURE(size);
        std::vector<std::vector<int>> visited(size);
        std::vector<std::vector<std::string>> gathered(size);
        on_every_place(size, -1, [&](auto& ring, int place) {
            visited[place] = share_files(ring, place);
            gathered[place] = ring.gather(std::to_string(place));
        });
        std::vector<int> places(size);
        std::iota(places.begin(), places.end(), 0);
        std::vector<std::string> values(size);
        for (const int place : places) values[place] = std::to_string(place);
        CHECK(visited == std::vector(size, places));
        CHECK(gathered == std::vector(size, values));
    }
}

TEST_CASE("a ring that has lost a place holds nobody up, and passes no wrong descriptor") {
    constexpr int size = 17;
    for (int absent = 0; absent < size; ++absent) {
        CAPTURE(absent);
        std::vector<std::vector<int>> visited(size);
        on_every_place(size, absent,
                       [&](auto& ring, int place) { visited[place] = share_files(ring, place); });
        for (const std::vector<int>& places : visited) {
            CHECK(std::ranges::count(places, absent) == 0);
            CHECK(std::ranges::count(places, -1) == 0);
        }
    }
}
