#pragma once

#include "api/library.hpp"
#include "core/conditions.hpp"
#include "core/wait.hpp"

namespace isomer::api {

enum class Patience : std::uint8_t { test, wait };

template <class T>
core::Conditions conditions(const T* variables, std::size_t count, const int* status, int cmp,
                            const T* values, std::size_t value_step) {
    return {variables, count, status, cmp, values, value_step, sizeof(T), std::is_signed_v<T>};
}

void validate(Job& job, const core::Conditions& conditions, const std::size_t* indices = nullptr);

bool find_all_met(Call call, Patience patience, const core::Conditions& conditions);
std::size_t find_any(Call call, Patience patience, const core::Conditions& conditions);
std::size_t find_some(Call call, Patience patience, const core::Conditions& conditions,
                      std::size_t* indices);

// Returns the value that met the condition.
template <class T>
[[gnu::noinline]] T await_value(Call call, const T* variable, int cmp, T value) {
    return guarded(call, [&](Job& job) {
        const core::Conditions one = conditions(variable, 1, nullptr, cmp, &value, 0);
        validate(job, one);
        T found{};
        core::wait_until(
            job.self,
            [&] {
                return core::compare(found = __atomic_load_n(variable, __ATOMIC_ACQUIRE), cmp,
                                     value);
            },
            [&] {
                return core::Awaited{one.describe(0), {}, variable};
            });
        return found;
    });
}

template <class T>
void wait_for(Call call, const T* variable, int cmp, T value) {
    await_value(call, variable, cmp, value);
}

inline void wait_for_all(Call call, const core::Conditions& conditions) {
    find_all_met(call, Patience::wait, conditions);
}

inline int test_for_all(Call call, const core::Conditions& conditions) {
    return find_all_met(call, Patience::test, conditions) ? 1 : 0;
}

template <class T>
int test_for(Call call, const T* variable, int cmp, T value) {
    return test_for_all(call, conditions(variable, 1, nullptr, cmp, &value, 0));
}

}  // namespace isomer::api
