// Every atomic routine, by value, on a word that no other PE touches.
#include <array>
#include <cstring>

#include "../harness/values.hpp"

using namespace conformance;

namespace {

struct Arguments {
    shmem_ctx_t context;
    void* fetched;
    void* dest;
    const void* comparand;
    const void* operand;
    int pe;
};

enum class Effect { read, write, write_if_equal, increment, add, bit_and, bit_or, bit_xor };
enum class Result { none, returned, after_quiet };

struct Routine {
    const char* name;
    const Type* type;
    bool takes_context;
    Effect effect;
    Result result;
    void (*call)(const Arguments&);
};

// clang-format off
#define FETCHED(T) static_cast<T*>(a.fetched)
#define DEST(T) static_cast<T*>(a.dest)
#define UNARY(T) DEST(T), a.pe
#define BINARY(T) DEST(T), *static_cast<const T*>(a.operand), a.pe
#define TERNARY(T) \
    DEST(T), *static_cast<const T*>(a.comparand), *static_cast<const T*>(a.operand), a.pe
#define ENTRY(name, T, takes_context, effect, result, ...) \
    {name, type_of<T>, takes_context, Effect::effect, Result::result, \
     [](const Arguments& a) { __VA_ARGS__; }},

#define OLD_UPDATE(stem, T, effect, arguments) \
    ENTRY("shmem_" #stem, T, false, effect, none, shmem_##stem(arguments(T)))
#define OLD_FETCH(stem, T, effect, arguments) \
    ENTRY("shmem_" #stem, T, false, effect, returned, *FETCHED(T) = shmem_##stem(arguments(T)))
#define UPDATE(stem, T, effect, arguments) \
    OLD_UPDATE(stem, T, effect, arguments) \
    ENTRY("shmem_ctx_" #stem, T, true, effect, none, shmem_ctx_##stem(a.context, arguments(T)))
#define FETCH(stem, T, effect, arguments) \
    OLD_FETCH(stem, T, effect, arguments) \
    ENTRY("shmem_ctx_" #stem, T, true, effect, returned, \
          *FETCHED(T) = shmem_ctx_##stem(a.context, arguments(T))) \
    ENTRY("shmem_" #stem "_nbi", T, false, effect, after_quiet, \
          shmem_##stem##_nbi(FETCHED(T), arguments(T))) \
    ENTRY("shmem_ctx_" #stem "_nbi", T, true, effect, after_quiet, \
          shmem_ctx_##stem##_nbi(a.context, FETCHED(T), arguments(T)))

#define EXTENDED(name, T) \
    FETCH(name##_atomic_fetch, T, read, UNARY) \
    FETCH(name##_atomic_swap, T, write, BINARY) \
    UPDATE(name##_atomic_set, T, write, BINARY)
#define STANDARD(name, T) \
    FETCH(name##_atomic_compare_swap, T, write_if_equal, TERNARY) \
    FETCH(name##_atomic_fetch_inc, T, increment, UNARY) \
    FETCH(name##_atomic_fetch_add, T, add, BINARY) \
    UPDATE(name##_atomic_inc, T, increment, UNARY) \
    UPDATE(name##_atomic_add, T, add, BINARY)
#define BITWISE(name, T) \
    FETCH(name##_atomic_fetch_and, T, bit_and, BINARY) \
    FETCH(name##_atomic_fetch_or, T, bit_or, BINARY) \
    FETCH(name##_atomic_fetch_xor, T, bit_xor, BINARY) \
    UPDATE(name##_atomic_and, T, bit_and, BINARY) \
    UPDATE(name##_atomic_or, T, bit_or, BINARY) \
    UPDATE(name##_atomic_xor, T, bit_xor, BINARY)
#define OLD_EXTENDED(name, T) \
    OLD_FETCH(name##_fetch, T, read, UNARY) \
    OLD_FETCH(name##_swap, T, write, BINARY) \
    OLD_UPDATE(name##_set, T, write, BINARY)
#define OLD_STANDARD(name, T) \
    OLD_FETCH(name##_cswap, T, write_if_equal, TERNARY) \
    OLD_FETCH(name##_finc, T, increment, UNARY) \
    OLD_FETCH(name##_fadd, T, add, BINARY) \
    OLD_UPDATE(name##_inc, T, increment, UNARY) \
    OLD_UPDATE(name##_add, T, add, BINARY)

constexpr Routine routines[] = {
    EXTENDED_AMO_TYPES(EXTENDED)
    STANDARD_AMO_TYPES(STANDARD)
    BITWISE_AMO_TYPES(BITWISE)
    OLD_AMO_TYPES(OLD_EXTENDED)
    REAL_AMO_TYPES(OLD_EXTENDED)
    OLD_AMO_TYPES(OLD_STANDARD)
    UPDATE(signal_set, uint64_t, write, BINARY)
    UPDATE(signal_add, uint64_t, add, BINARY)
};
// clang-format on

Op op_of(Effect effect) {
    switch (effect) {
        case Effect::increment:
        case Effect::add: return Op::sum;
        case Effect::bit_and: return Op::bit_and;
        case Effect::bit_or: return Op::bit_or;
        case Effect::bit_xor: return Op::bit_xor;
        default: return Op::none;
    }
}

// Room for four elements, of which one in the middle is the target.
struct alignas(8) Slot : std::array<unsigned char, 32> {};
constexpr std::size_t slot_elements = 4;

// The values follow from the target PE, so that both ends can work out what to expect.
class Trial {
public:
    Trial(const Routine& routine, std::uint64_t key, int target, bool comparand_matches)
        : routine_(&routine),
          offset_((1 + key % 2) * routine.type->size),
          comparand_matches_(comparand_matches) {
        const Op bounds = op_of(routine.effect) == Op::sum ? Op::sum : Op::none;
        routine.type->fill(before_.data(), slot_elements, {mix(key, target), bounds, 0, 2});
        routine.type->fill(operand_.data(), 1, {mix(key, target), bounds, 1, 2});
        if (routine.effect == Effect::increment) routine.type->assign(operand_.data(), 1);
    }

    const Slot& before() const { return before_; }

    void start(shmem_ctx_t context, Slot& slot, int pe) {
        Slot comparand{};
        std::memcpy(comparand.data(), target_in(before_), routine_->type->size);
        if (!comparand_matches_) comparand.at(routine_->type->size - 1) ^= 1;
        routine_->call(
            {context, target_in(fetched_), target_in(slot), comparand.data(), operand_.data(), pe});
    }

    void check_fetched() {
        if (routine_->result == Result::none) return;
        const Trying trying("%s", routine_->name);
        Slot expected{};
        std::memcpy(target_in(expected), target_in(before_), routine_->type->size);
        CHECK_ARRAY(routine_->type, fetched_.data(), expected.data(), slot_elements);
    }

    void check_target(const Slot& slot) const {
        const Trying trying("%s", routine_->name);
        const Effect effect = routine_->effect;
        Slot expected = before_;
        if (effect != Effect::read && (effect != Effect::write_if_equal || comparand_matches_)) {
            routine_->type->combine(target_in(expected), operand_.data(), 1, op_of(effect));
        }
        CHECK_ARRAY(routine_->type, slot.data(), expected.data(), slot_elements);
    }

private:
    void* target_in(Slot& slot) const { return slot.data() + offset_; }

    const Routine* routine_;
    std::size_t offset_;
    bool comparand_matches_;
    Slot before_{};
    Slot fetched_{};
    Slot operand_{};
};

constexpr std::size_t most_trials = 2 * std::size(routines);

// `pe` is `world_pe` in the context's numbering; `only_with_context` goes with a team's.
void run_batch(Slot* slots, shmem_ctx_t context, int pe, int world_pe,
               bool only_with_context = false) {
    static std::uint64_t key;
    std::vector<Trial> outgoing;
    std::vector<Trial> incoming;
    for (const Routine& routine : routines) {
        if (only_with_context && !routine.takes_context) continue;
        for (const bool comparand_matches : {true, false}) {
            if (!comparand_matches && routine.effect != Effect::write_if_equal) continue;
            key = mix(key, 0);
            outgoing.emplace_back(routine, key, world_pe, comparand_matches);
            incoming.emplace_back(routine, key, me, comparand_matches);
            slots[incoming.size() - 1] = incoming.back().before();
        }
    }
    shmem_barrier_all();
    for (std::size_t i = 0; i < outgoing.size(); ++i) outgoing[i].start(context, slots[i], pe);
    shmem_ctx_quiet(context);
    shmem_quiet();
    for (Trial& trial : outgoing) trial.check_fetched();
    shmem_sync_all();
    for (std::size_t i = 0; i < incoming.size(); ++i) incoming[i].check_target(slots[i]);
}

std::array<Slot, most_trials> static_slots;

}  // namespace

CASE(atomic, every_routine) {
    const Symmetric<Slot> slots(most_trials);
    const Context context;
    run_batch(slots, context, next_pe(), next_pe());
}

CASE(atomic, every_routine_on_static_data) {
    run_batch(static_slots.data(), SHMEM_CTX_DEFAULT, previous_pe(), previous_pe());
}

CASE(atomic, every_routine_to_itself) { run_batch(static_slots.data(), SHMEM_CTX_DEFAULT, me, me); }

CASE(atomic, every_routine_in_a_teams_numbering) {
    const Team reversed(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
    const Context context(reversed, 0);
    run_batch(static_slots.data(), context, (shmem_team_my_pe(reversed) + 1) % npes, previous_pe(),
              true);
}
