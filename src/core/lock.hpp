// First-come, first-served locks in one symmetric long, whose home is PE 0.
//
// Where every PE has the word mapped it is a ticket lock: waiters read the home's copy. Otherwise
// it is an MCS queue, in which each waiter reads only its own copy.
#pragma once

#include "core/self.hpp"

namespace isomer::core {

class Lock {
public:
    // `route` carries only the locks' own messages, which no quiet should have to wait for.
    Lock(const Self& self, spml::Route& route, spml::Location word)
        : self_(self), route_(route), word_(word) {}

    void acquire();
    bool try_acquire();
    // Completes `writes` too, before the next holder could tell.
    void release(spml::Route& writes);

private:
    std::uint64_t* tickets() const;
    std::uint32_t& my_node() const;
    std::uint32_t update_tail(const spml::Atomic& atomic);
    void mark_node(int pe, std::uint32_t bits);
    Awaited awaited() const;

    const Self& self_;
    spml::Route& route_;
    spml::Location word_;
};

}  // namespace isomer::core
