// Every wait and test routine.
#include <array>
#include <bitset>
#include <limits>

#include "../harness/values.hpp"

using namespace conformance;

namespace {

struct Arguments {
    void* ivars;
    std::size_t count;
    std::size_t* indices;
    const int* status;
    int cmp;
    const void* values;  // The routines that take one value take the first.
};

// Four ascending values, which only a comparison of the right width and signedness keeps apart.
constexpr int rungs = 4;
template <class T>
void set_rung(void* element, int rung) {
    using Limits = std::numeric_limits<T>;
    constexpr std::array<T, rungs> ladder = {Limits::min(), Limits::max() / 4 + 1,
                                             Limits::max() / 4 + 2, Limits::max()};
    *static_cast<T*>(element) = ladder.at(rung);
}

enum class Form { changed, one, all, any, some };

struct Routine {
    const char* name;
    const Type* type;
    void (*set_rung)(void* element, int rung);
    void (*send)(void* dest, const void* value, int pe);
    Form form;
    bool blocks;
    bool takes_vector;
    std::size_t (*call)(const Arguments&);
};

// clang-format off
#define IVARS(T) static_cast<T*>(a.ivars)
#define VALUES(T) static_cast<const T*>(a.values)
#define SENDER(routine, T) [](void* dest, const void* value, int pe) { \
    routine(static_cast<T*>(dest), *static_cast<const T*>(value), pe); }
#define ENTRY(routine, T, send, form, blocks, takes_vector, ...) \
    {#routine, type_of<T>, set_rung<T>, send, Form::form, blocks, takes_vector, \
     [](const Arguments& a) -> std::size_t { return __VA_ARGS__; }},

// The waits that return nothing are given the result of a successful test.
#define SCALARS(name, T, send) \
    ENTRY(shmem_##name##_wait_until, T, send, one, true, false, \
          shmem_##name##_wait_until(IVARS(T), a.cmp, *VALUES(T)), 1) \
    ENTRY(shmem_##name##_test, T, send, one, false, false, \
          shmem_##name##_test(IVARS(T), a.cmp, *VALUES(T)))
#define SETS(wait, test, suffix, T, send, takes_vector, value) \
    ENTRY(wait##_all##suffix, T, send, all, true, takes_vector, \
          wait##_all##suffix(IVARS(T), a.count, a.status, a.cmp, value), 1) \
    ENTRY(test##_all##suffix, T, send, all, false, takes_vector, \
          test##_all##suffix(IVARS(T), a.count, a.status, a.cmp, value)) \
    ENTRY(wait##_any##suffix, T, send, any, true, takes_vector, \
          wait##_any##suffix(IVARS(T), a.count, a.status, a.cmp, value)) \
    ENTRY(test##_any##suffix, T, send, any, false, takes_vector, \
          test##_any##suffix(IVARS(T), a.count, a.status, a.cmp, value)) \
    ENTRY(wait##_some##suffix, T, send, some, true, takes_vector, \
          wait##_some##suffix(IVARS(T), a.count, a.indices, a.status, a.cmp, value)) \
    ENTRY(test##_some##suffix, T, send, some, false, takes_vector, \
          test##_some##suffix(IVARS(T), a.count, a.indices, a.status, a.cmp, value))

#define STANDARD(name, T) \
    SCALARS(name, T, name##_setter) \
    SETS(shmem_##name##_wait_until, shmem_##name##_test, , T, name##_setter, false, *VALUES(T)) \
    SETS(shmem_##name##_wait_until, shmem_##name##_test, _vector, T, name##_setter, true, VALUES(T))
#define SHORT(name, T) SCALARS(name, T, name##_setter)
#define OLD(name, T) \
    ENTRY(shmem_##name##_wait, T, name##_setter, changed, true, false, \
          shmem_##name##_wait(IVARS(T), *VALUES(T)), 1)

// The short types have no atomics, so a put has to do.
#define ATOMIC_SETTER(name, T) constexpr auto name##_setter = SENDER(shmem_##name##_atomic_set, T);
#define PUT_SETTER(name, T) constexpr auto name##_setter = SENDER(shmem_##name##_p, T);
STANDARD_AMO_TYPES(ATOMIC_SETTER)
SHORT_TYPES(PUT_SETTER)
constexpr auto signal_setter = SENDER(shmem_signal_set, uint64_t);

constexpr Routine routines[] = {
    STANDARD_AMO_TYPES(STANDARD)
    SHORT_TYPES(SHORT)
    OLD_INTEGER_TYPES(OLD)
    ENTRY(shmem_wait, long, long_setter, changed, true, false,
          shmem_wait(IVARS(long), *VALUES(long)), 1)
    ENTRY(shmem_wait_until, long, long_setter, one, true, false,
          shmem_wait_until(IVARS(long), a.cmp, *VALUES(long)), 1)
    ENTRY(shmem_signal_wait_until, uint64_t, signal_setter, one, true, false,
          shmem_signal_wait_until(IVARS(uint64_t), a.cmp, *VALUES(uint64_t)) == *IVARS(uint64_t))
};
// clang-format on

constexpr std::size_t most = 5;
using Set = std::bitset<most>;
struct alignas(8) Elements : std::array<unsigned char, most * 8> {};

bool is_scalar(const Routine& routine) {
    return routine.form == Form::changed || routine.form == Form::one;
}

bool holds(int value, int cmp, int other) {
    switch (cmp) {
        case SHMEM_CMP_EQ: return value == other;
        case SHMEM_CMP_NE: return value != other;
        case SHMEM_CMP_LT: return value < other;
        case SHMEM_CMP_LE: return value <= other;
        case SHMEM_CMP_GT: return value > other;
        default: return value >= other;
    }
}

void check_outcome(const Routine& routine, const Arguments& arguments, Set included,
                   Set satisfied) {
    const std::size_t result = routine.call(arguments);
    if (routine.form == Form::any) {
        if (satisfied.none()) return CHECK_EQUAL(result, SIZE_MAX);
        CHECK(result < most && satisfied[result]);
    } else if (routine.form == Form::some) {
        CHECK_EQUAL(result, satisfied.count());
        Set listed;
        for (std::size_t i = 0; i < result && i < most; ++i) {
            if (arguments.indices[i] < most) listed.set(arguments.indices[i]);
        }
        CHECK_EQUAL(listed.to_ulong(), satisfied.to_ulong());
    } else {
        CHECK_EQUAL(result, satisfied == included ? 1 : 0);
    }
}

void try_random_state(const Routine& routine, int cmp, Random& random, Elements& ivars) {
    const std::size_t count = is_scalar(routine) ? 1 : random.below(most + 1);
    const bool masked = !is_scalar(routine) && random.below(2) == 0;
    const int first_value = random.below(rungs);
    Elements values{};
    routine.set_rung(values.data(), first_value);
    std::array<int, most> status{};
    Set included;
    Set satisfied;
    for (std::size_t i = 0; i < count; ++i) {
        const int rung = random.below(rungs);
        const int value = routine.takes_vector ? random.below(rungs) : first_value;
        routine.set_rung(&ivars[i * routine.type->size], rung);
        routine.set_rung(&values[i * routine.type->size], value);
        status.at(i) = masked ? random.below(2) * (random.below(2) == 0 ? 1 : -7) : 0;
        included[i] = status.at(i) == 0;
        satisfied[i] = included[i] && holds(rung, cmp, value);
    }
    const bool needs_all = routine.form != Form::any && routine.form != Form::some;
    const bool ready = satisfied == included || (!needs_all && satisfied.any());
    if (routine.blocks && !ready) return;

    std::array<std::size_t, most> indices{};
    const std::array<int, most> status_before = status;
    check_outcome(
        routine,
        {ivars.data(), count, indices.data(), masked ? status.data() : nullptr, cmp, values.data()},
        included, satisfied);
    CHECK(status == status_before);
}

}  // namespace

CASE(wait, every_routine_and_comparison) {
    static Elements ivars;
    Random random(me);
    for (const Routine& routine : routines) {
        for (const int cmp :
             {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_LT, SHMEM_CMP_LE, SHMEM_CMP_GT, SHMEM_CMP_GE}) {
            if (routine.form == Form::changed && cmp != SHMEM_CMP_NE) continue;
            const Trying trying("%s with comparison %d", routine.name, cmp);
            for (int state = 0; state < 16; ++state) try_random_state(routine, cmp, random, ivars);
        }
    }
}

CASE(wait, empty_sets) {
    static Elements ivars;
    const Elements values{};
    const std::array<int, most> all_excluded = {1, 1, 2, -1, 1};
    std::array<std::size_t, most> indices{};
    for (const Routine& routine : routines) {
        if (is_scalar(routine)) continue;
        const Trying trying("%s", routine.name);
        check_outcome(routine, {nullptr, 0, nullptr, nullptr, SHMEM_CMP_NE, values.data()}, {}, {});
        check_outcome(
            routine,
            {ivars.data(), most, indices.data(), all_excluded.data(), SHMEM_CMP_NE, values.data()},
            {}, {});
    }
}

// Alternating between two arrays defeats a search that merely starts one further on each call.
CASE(wait, any_is_fair) {
    static std::array<Elements, 2> arrays;
    const Elements zeros{};
    for (const Routine& routine : routines) {
        if (routine.form != Form::any) continue;
        const Trying trying("%s", routine.name);
        constexpr std::size_t count = 4;
        std::array<Set, 2> seen;
        for (int call = 0; call < 2000 && (seen[0] & seen[1]).count() < count; ++call) {
            const std::size_t index = routine.call(
                {arrays.at(call % 2).data(), count, nullptr, nullptr, SHMEM_CMP_EQ, zeros.data()});
            REQUIRE(index < count);
            seen.at(call % 2).set(index);
        }
        CHECK_EQUAL((seen[0] & seen[1]).count(), count);
    }
}

// A token goes round the ring once for each routine, so every PE really has to wait for it.
CASE(wait, every_wait_is_woken_by_another_pe) {
    const Symmetric<Elements> all_ivars(std::size(routines));
    Elements* ivars = all_ivars;
    for (const Routine& routine : routines) {
        if (!routine.blocks) continue;
        const Trying trying("%s", routine.name);
        const Elements zeros{};
        Elements token{};
        routine.set_rung(token.data(), rungs - 1);
        const std::size_t count = is_scalar(routine) ? 1 : 3;
        const std::array<int, 3> all_but_the_last = {1, 1, 0};
        unsigned char* awaited = &(*ivars)[(count - 1) * routine.type->size];
        std::array<std::size_t, most> indices{};

        if (me == 0) routine.send(awaited, token.data(), next_pe());
        const Set last = Set().set(count - 1);
        check_outcome(routine,
                      {ivars->data(), count, indices.data(),
                       routine.form == Form::all ? all_but_the_last.data() : nullptr, SHMEM_CMP_NE,
                       zeros.data()},
                      last, last);
        CHECK_ARRAY(routine.type, awaited, token.data(), 1);
        if (me != 0) routine.send(awaited, token.data(), next_pe());
        ++ivars;
    }
}

CASE(wait, flags_from_every_pe) {
    const Symmetric<int> flags(3 * npes);
    const auto raise = [&](int* array) {
        for (int pe = 0; pe < npes; ++pe) shmem_int_atomic_set(&array[me], me + 1, pe);
    };
    raise(flags);
    shmem_int_wait_until_all(flags, npes, nullptr, SHMEM_CMP_GT, 0);
    for (int pe = 0; pe < npes; ++pe) CHECK_EQUAL(flags[pe], pe + 1);

    int* second = &flags[npes];
    raise(second);
    std::vector<int> done(npes);
    for (int i = 0; i < npes; ++i) {
        const std::size_t pe =
            shmem_int_wait_until_any_vector(second, npes, done.data(), SHMEM_CMP_EQ, &flags[0]);
        CHECK_EQUAL(done.at(pe)++, 0);
    }

    int* third = &flags[2 * npes];
    raise(third);
    while (shmem_int_test_all_vector(third, npes, nullptr, SHMEM_CMP_EQ, &flags[0]) == 0) {
        sleep_microseconds(50);
    }
    CHECK_ARRAY(type_of<int>, third, &flags[0], npes);
}
