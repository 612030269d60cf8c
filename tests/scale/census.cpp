// What each step of a program costs one PE, counted while the library's own code runs it.
//
//   census HOSTS PES_ON_EACH [HOST]    as that host's leader, among phantoms
//   oshrun ... census PLUGIN_FOLDER    as PE 0 of a real job, whose hosts have equal runs of PEs
#include <isomer/inline.h>
#include <malloc.h>

#include <random>

#include "coll/collectives.hpp"
#include "core/lock.hpp"
#include "runtime/endings.hpp"
#include "runtime/messages/messages.hpp"
#include "tests/scale/phantoms.hpp"

// The default context is named by its address. The API, which is not linked here, would define it.
decltype(isomer_mappings) isomer_mappings = {};

namespace isomer::census {
namespace {

constexpr int partners = 48;
constexpr int flood_size = 2'000'000;

std::size_t allocated() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

Settings census_settings() {
    Settings settings = read_settings();
    settings.spml = Spml::ucx;
    settings.rma = RmaMode::packed;
    return settings;
}

class Census {
public:
    Census(bootstrap::Launcher& launcher, bool real, spml::net::LinkOpener open_link)
        : real_(real),
          launcher_(launcher),
          job_(census_settings(), launcher_, SHMEM_THREAD_SINGLE, open_link) {
        PhantomLink::self = &job_.self;
    }

    void run() {
        say("{:14} {:>9} {:>9} {:>6} {:>6} {:>5} {:>9} {:>10}\n", "step", "messages", "bytes",
            "peers", "rounds", "keys", "exchanges", "memory_kib");
        step("start-up", [] {});
        talk_to_partners();
        use_the_heap();
        if (!real_)
            step("global_exit", [&] {
                job_.board.set_flushed();
                runtime::relay_exit(job_);
                runtime::await_every_exit(job_);
            });
        group_.route().complete();
        job_.disconnect();
    }

private:
    template <class... Values>
    void say(fmt::format_string<Values...> format, Values&&... values) const {
        if (!real_ || job_.self.my_pe == 0) fmt::print(format, std::forward<Values>(values)...);
    }

    // Memory is what is allocated, touched or not, and the control segment's pages.
    void step(const char* name, FunctionRef<void()> work) {
        seen_ = 0;
        work();
        const Tally tally = meter.take();
        std::size_t memory = allocated() - allocated_before_;
        const memheap::Segment& control = job_.segments.of(core::ControlLayout::board);
        control.backing.file->for_each_touched(
            control.backing.offset, control.size(),
            [&](std::size_t, std::size_t size) { memory += size; });
        say("{:14} {:9} {:9} {:6} {:6} {:5} {:9} {:10}\n", name, tally.messages, tally.bytes,
            tally.peers.size(), tally.rounds, tally.keys, tally.exchanges, memory / KiB);
        launcher_.barrier();
    }

    int partner(int index) const {
        const auto other_hosts = static_cast<int>(launcher_.leaders().size()) - 1;
        const auto on_each = static_cast<int>(launcher_.host_pes().size());
        return (job_.self.my_pe + on_each * (1 + index * 19 % other_hosts)) % job_.self.n_pes /
                   on_each * on_each +
               (job_.self.my_pe + index) % on_each;
    }

    void talk_to_partners() {
        step("team_split", [&] {
            job_.teams.split(job_.teams.world(), {0, 1, job_.self.n_pes - 1}, {});
        });
        step("am_register", [&] {
            messages_.add_handler({[](const shmemx_am_message_t*) {}});
            quiet();
        });
        const std::uint64_t argument = 0;
        const auto send_to_partners = [&](int each) {
            for (int i = 0; i < each * partners; ++i)
                messages_.request(partner(i % partners), {0, {&argument, 1}, {}, {}});
            quiet();
        };
        step("am_quiet", [&] { send_to_partners(1); });
        step("am_flood", [&] { send_to_partners(1000); });
    }

    // Each goes to a PE of another host, at random.
    void flood_everyone(spml::Location word) {
        const auto flood = [&](FunctionRef<void(int)> send) {
            std::minstd_rand random(1);
            const auto on_each = static_cast<int>(launcher_.host_pes().size());
            for (int i = 0; i < flood_size; ++i) {
                const auto distance = static_cast<int>(random() % (job_.self.n_pes - on_each));
                send((job_.self.my_pe + on_each + distance) % job_.self.n_pes);
            }
        };
        step("am_to_all", [&] {
            const std::uint64_t argument = 0;
            flood([&](int pe) { messages_.request(pe, {0, {&argument, 1}, {}, {}}); });
            quiet();
        });
        step("adds_to_all", [&] {
            spml::Route& route = job_.contexts.default_context().route();
            flood([&](int pe) { route.atomic({pe, word}, {spml::AtomicOp::add, 8, 1}); });
            route.quiet();
        });
    }

    void quiet() {
        messages_.complete(job_.world());
        job_.barrier_all();
    }

    void use_the_heap() {
        const std::size_t size = std::max(job_.self.n_pes * sizeof(long), 8 * KiB);
        coll::Buffers buffers;
        step("heap_growth", [&] {
            const auto allocate = [&] {
                return *job_.segments.locate(job_.heap.allocate(size, 1), size);
            };
            buffers = {allocate(), allocate()};
        });
        step("1000_locks", [&] {
            for (int i = 0; i < 1000 && (!real_ || job_.self.my_pe == 0); ++i)
                core::Lock(job_.self, job_.lock_route, job_.lock_route,
                           buffers.dest + i * sizeof(long))
                    .try_acquire();
        });
        const coll::Reduction sum = coll::reduction<long>(coll::Operator::sum);
        step("barrier", [&] { group_.sync(); });
        step("sum_8", [&] { coll::reduce(group_, buffers, 8, sum); });
        step("scan_8", [&] { coll::scan(group_, buffers, 8, sum, coll::Scan::inclusive); });
        step("scan_2000", [&] { coll::scan(group_, buffers, 2000, sum, coll::Scan::inclusive); });
        step("collect_8", [&] {
            const std::size_t mine = !real_ || job_.self.my_pe == 0 ? 8 : 0;
            coll::collect(group_, group_.local(buffers.source), mine,
                          [&](std::size_t) { return buffers.dest; });
        });
        step("fcollect_8", [&] { coll::fcollect(group_, buffers, 8); });
        step("alltoall_8", [&] { coll::alltoall(group_, buffers, {8, 1, 8, 8}); });
        if (!real_) flood_everyone(buffers.dest);
    }

    void wait(FunctionRef<bool()> done) {
        meter.update([&](Tally& tally) {
            tally.rounds += std::exchange(seen_, tally.messages) != tally.messages;
        });
        if (real_) core::wait_until(job_.self, done, [] { return core::Awaited{"the others"}; });
    }

    bool real_;
    int thread_level_ = SHMEM_THREAD_SINGLE;
    std::size_t seen_ = 0;
    std::size_t allocated_before_ = allocated();
    MeteredLauncher launcher_;
    runtime::Job job_;
    runtime::Messages messages_{job_, thread_level_, nullptr};
    coll::Group group_{job_.self,
                       job_.world().members(),
                       {coll::departure_slot},
                       [this](FunctionRef<bool()> done) { wait(done); }};
};

void run(std::span<char*> arguments) {
    if (arguments.size() == 1) {
        memheap::StaticData::instance().share();
        Census(bootstrap::launcher(), true, [&](auto& /*settings*/, auto& launcher, auto...) {
            return std::make_unique<MeteredLink>(
                spml::net::open_link_in(arguments[0], Spml::ucx, {launcher.n_pes(), false, false}));
        }).run();
        return bootstrap::disconnect();
    }
    if (arguments.size() < 2) fail("give the number of hosts, and of the PEs on each");
    const int hosts = std::atoi(arguments[0]);
    const int pes_on_each = std::atoi(arguments[1]);
    const int host = arguments.size() > 2 ? std::atoi(arguments[2]) : 0;
    if (hosts < 2 || pes_on_each < 1) fail("it takes 2 hosts or more, with a PE or more on each");
    // The rest are given their sums whole, which phantoms cannot make.
    const auto doubling_hosts = static_cast<int>(std::bit_floor<unsigned>(hosts));
    if (host < 0 || host >= doubling_hosts)
        fail("the host must be from 0 to {}", doubling_hosts - 1);
    PhantomLauncher launcher(hosts, pes_on_each, host);
    Census(launcher, false, [](auto&, auto&, auto...) {
        return std::make_unique<MeteredLink>(std::make_unique<PhantomLink>());
    }).run();
}

}  // namespace
}  // namespace isomer::census

int main(int argc, char** argv) try {
    isomer::census::run(std::span(argv, argc).subspan(1));
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::fprintf(stderr, "census: %s\n", error.what());
    return EXIT_FAILURE;
}
