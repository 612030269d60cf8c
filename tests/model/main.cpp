// A random correct program, checked against a plain model: model SEED EPOCHS.
//
// A strand is one sequence of steps. Every PE draws all of it, plays it on a model of every PE's
// memory, and makes the calls that are its own. A step waits only for earlier ones, so none can
// deadlock. The library is started alternately for one strand, and for several on as many threads.
#include <charconv>
#include <memory>
#include <string_view>
#include <thread>

#include "meetings.hpp"
#include "traffic.hpp"

namespace model {
namespace {

constexpr long most_epochs_per_init = 40;

// A strand's collectives need a team that no other thread uses.
struct ReversedWorld {
    ReversedWorld() {
        const shmem_team_config_t config = {.num_contexts = 1};
        require(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, &config,
                                         SHMEM_TEAM_NUM_CONTEXTS, &team) == 0,
                "a split failed");
    }
    ~ReversedWorld() { shmem_team_destroy(team); }

    shmem_team_t team = SHMEM_TEAM_INVALID;
};

class Strand {
public:
    Strand(int number, Word seed, shmem_ctx_t common)
        : number_(number),
          random_(seed),
          traffic_(number, random_, world_.team, common),
          meetings_(random_, world_.team) {}

    void run(long first_epoch, long end) {
        for (position = {first_epoch, number_, 0}; position.epoch < end; ++position.epoch) {
            traffic_.begin_epoch();
            for (position.step = 0; position.step < steps_per_epoch; ++position.step)
                random_.one_in(10) ? meetings_.take_step() : traffic_.take_step();
            traffic_.complete();
            shmem_team_sync(world_.team);
            traffic_.check();
            meetings_.check();
            if (number_ == 0) traffic_.reallocate();
            shmem_team_sync(world_.team);
        }
    }

private:
    int number_;
    Random random_;
    ReversedWorld world_;
    Traffic traffic_;
    Meetings meetings_;
};

void run_strands(int count, Random& seeds, long first_epoch, long end) {
    shmem_ctx_t common = SHMEM_CTX_INVALID;
    require(shmem_ctx_create(0, &common) == 0, "a context could not be made");
    std::vector<std::unique_ptr<Strand>> strands(count);
    for (int i = 0; i < count; ++i) strands[i] = std::make_unique<Strand>(i, seeds.bits(), common);
    {
        std::vector<std::jthread> threads;
        for (int i = 1; i < count; ++i)
            threads.emplace_back(&Strand::run, strands[i].get(), first_epoch, end);
        strands[0]->run(first_epoch, end);
    }
    require(common_total == expected_common_total, "the strands' common total is wrong");
    shmem_ctx_destroy(common);
}

template <class Number>
bool parse(std::string_view text, Number& number) {
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && rest == text.end();
}

}  // namespace
}  // namespace model

int main(int argc, char** argv) {
    using namespace model;
    Word seed = 0;
    long epochs = 0;
    if (argc != 3 || !parse(argv[1], seed) || !parse(argv[2], epochs) || epochs < 1) {
        std::fputs("usage: model SEED EPOCHS, both whole numbers, and EPOCHS from 1 up\n", stderr);
        return 2;
    }
    Random seeds(seed);
    const long each = std::clamp(epochs / 2, 1L, most_epochs_per_init);
    for (long first = 0; first < epochs; first += each) {
        const bool threaded = first / each % 2 == 1;
        int provided = 0;
        shmem_init_thread(threaded ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SINGLE, &provided);
        me = shmem_my_pe();
        npes = shmem_n_pes();
        run_strands(threaded ? most_strands : 1, seeds, first, std::min(first + each, epochs));
        shmem_finalize();
    }
    if (me == 0) std::printf("%ld epochs on %d PEs matched the model\n", epochs, npes);
}
