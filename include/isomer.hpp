// OpenSHMEM for C++20: owners, transfers of any plain type, reductions by value, and lambdas as
// handlers. Everything is inlined into the C calls, which may be mixed with it freely.
//
// Making or destroying a Job, Array, Team, Space, Lock or handler is collective. While an exception
// unwinds, the other PEs may not be following, so these destructors then leave the library alone.
#ifndef ISOMER_HPP
#define ISOMER_HPP

#if __cplusplus < 202002L
#error "<isomer.hpp> needs C++20: compile with -std=c++20"
#endif

#include <shmemx.h>

#include <array>
#include <atomic>
#include <bit>
#include <exception>
#include <new>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

// Also without optimisation, so that --check and --profile give the program's own lines.
#define ISOMER_INLINED [[gnu::always_inline]] inline

namespace isomer {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

// A span, vector, array or Array of a plain type.
template <class R>
concept Elements = requires(R& range) {
    std::span(range);
}
&&Plain<std::ranges::range_value_t<R>>;

namespace detail {

inline bool unwinding() { return std::uncaught_exceptions() > 0; }

// Holds a handle, and converts to it. It is false for the invalid handle.
template <class Handle, void (*destroy)(Handle), bool collective = true>
class Owner {
public:
    Owner() = default;
    explicit Owner(Handle handle) : handle_(handle) {}
    Owner(Owner&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    ISOMER_INLINED Owner& operator=(Owner&& other) noexcept {
        const Owner old(std::exchange(handle_, std::exchange(other.handle_, nullptr)));
        return *this;
    }
    ISOMER_INLINED ~Owner() {
        if (handle_ != nullptr && !(collective && unwinding())) destroy(handle_);
    }
    operator Handle() const { return handle_; }

protected:
    Handle handle_ = nullptr;
};

inline void require(bool success, const char* otherwise) {
    if (!success) throw std::runtime_error(otherwise);
}

}  // namespace detail

// Initializes the library, and finalizes it. Declare it before the other owners.
class Job {
public:
    ISOMER_INLINED explicit Job(int threads = SHMEM_THREAD_SERIALIZED) {
        shmem_init_thread(threads, &threads);
    }
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ISOMER_INLINED ~Job() {
        if (!detail::unwinding()) shmem_finalize();
    }

    int my_pe() const { return shmem_my_pe(); }
    int n_pes() const { return shmem_n_pes(); }
};

// `size` PEs of the parent, from `start` in steps of `stride`. It is false on the others.
struct Team : detail::Owner<shmem_team_t, shmem_team_destroy> {
    using Owner::Owner;
    ISOMER_INLINED Team(int start, int stride, int size, shmem_team_t parent = SHMEM_TEAM_WORLD) {
        detail::require(
            shmem_team_split_strided(parent, start, stride, size, nullptr, 0, &handle_) == 0,
            "isomer::Team: the parent lacks those PEs, or there are too many teams");
    }

    int my_pe() const { return shmem_team_my_pe(handle_); }
    int n_pes() const { return shmem_team_n_pes(handle_); }
};

// Destroy it before its team.
struct Context : detail::Owner<shmem_ctx_t, shmem_ctx_destroy, false> {
    ISOMER_INLINED explicit Context(long options = 0, shmem_team_t team = SHMEM_TEAM_WORLD) {
        detail::require(shmem_team_create_ctx(team, options, &handle_) == 0,
                        "isomer::Context: this PE is not in the team");
    }
};

// A team's own symmetric memory, of SHMEMX_MEMORY_HOST or SHMEMX_MEMORY_CUDA.
struct Space : detail::Owner<shmemx_space_t, shmemx_space_destroy> {
    ISOMER_INLINED explicit Space(int kind, shmem_team_t team = SHMEM_TEAM_WORLD) {
        detail::require(shmemx_space_create(team, kind, &handle_) == 0,
                        "isomer::Space: this PE is not in the team, or a member lacks that memory");
    }
};

// Symmetric memory, from the heap or a space. Its bytes start as zeros: no constructor runs.
template <Plain T>
class Array : public std::span<T> {
    static_assert(alignof(T) <= 64, "blocks are aligned to 64 bytes: use shmem_align");

public:
    Array() = default;
    ISOMER_INLINED explicit Array(size_t size, shmemx_space_t space = SHMEMX_SPACE_INVALID)
        : space_(space) {
        void* block = space != SHMEMX_SPACE_INVALID ? shmemx_space_calloc(space, size, sizeof(T))
                                                    : shmem_calloc(size, sizeof(T));
        if (block == nullptr && size != 0) throw std::bad_alloc();
        view() = {static_cast<T*>(block), size};
    }
    Array(Array&& other) noexcept { swap(other); }
    ISOMER_INLINED Array& operator=(Array&& other) noexcept {
        Array(std::move(other)).swap(*this);
        return *this;
    }
    ISOMER_INLINED ~Array() {
        if (this->empty() || detail::unwinding()) return;
        space_ != SHMEMX_SPACE_INVALID ? shmemx_space_free(space_, this->data())
                                       : shmem_free(this->data());
    }

    void swap(Array& other) noexcept {
        std::swap(view(), other.view());
        std::swap(space_, other.space_);
    }

private:
    std::span<T>& view() { return *this; }
    shmemx_space_t space_ = SHMEMX_SPACE_INVALID;
};

// For std::scoped_lock and its like. It excludes other PEs, and not this PE's other threads.
class Lock {
public:
    ISOMER_INLINED Lock() : word_(1) {}
    ISOMER_INLINED Lock(Lock&&) = default;
    ISOMER_INLINED ~Lock() = default;

    ISOMER_INLINED void lock() { shmem_set_lock(word_.data()); }
    ISOMER_INLINED bool try_lock() { return shmem_test_lock(word_.data()) == 0; }
    ISOMER_INLINED void unlock() { shmem_clear_lock(word_.data()); }

private:
    Array<long> word_;
};

// Transfers, of one value or of all of `source`. They complete as shmem_put and shmem_get do.

template <Plain T>
ISOMER_INLINED void put(T* dest, const std::type_identity_t<T>& value, int pe,
                        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (requires { shmem_p(ctx, dest, value, pe); }) {
        shmem_p(ctx, dest, value, pe);  // This keeps the value in a register.
    } else {
        shmem_ctx_putmem(ctx, dest, &value, sizeof(T), pe);
    }
}

template <Plain T>
ISOMER_INLINED T get(const T* source, int pe, shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    if constexpr (requires { shmem_g(ctx, source, pe); }) {
        return shmem_g(ctx, source, pe);
    } else {
        alignas(T) std::array<char, sizeof(T)> bytes;
        shmem_ctx_getmem(ctx, &bytes, source, sizeof(T), pe);
        return std::bit_cast<T>(bytes);
    }
}

namespace detail {
template <class T>
size_t bytes_of(std::span<T> dest, std::type_identity_t<std::span<const T>> source) {
    if (dest.size() < source.size()) throw std::length_error("isomer: dest is shorter than source");
    return source.size_bytes();
}
}  // namespace detail

template <Elements Dest, Elements Source>
ISOMER_INLINED void put(Dest&& dest, const Source& source, int pe,
                        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    const size_t size = detail::bytes_of<std::ranges::range_value_t<Dest>>(dest, source);
    shmem_ctx_putmem(ctx, std::data(dest), std::data(source), size, pe);
}

template <Elements Dest, Elements Source>
ISOMER_INLINED void get(Dest&& dest, const Source& source, int pe,
                        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT) {
    const size_t size = detail::bytes_of<std::ranges::range_value_t<Dest>>(dest, source);
    shmem_ctx_getmem(ctx, std::data(dest), std::data(source), size, pe);
}

// Reductions by value, such as sum(x) or max(x, team). They work in a static variable, so only the
// executable can call them, and one thread at a time.

#define ISOMER_BY_VALUE(name, routine)                                                       \
    template <Plain T>                                                                       \
    ISOMER_INLINED T name(T value, shmem_team_t team = SHMEM_TEAM_WORLD) {                   \
        static T symmetric;                                                                  \
        static std::atomic_flag busy;                                                        \
        detail::require(!busy.test_and_set(), "isomer::" #name ": another thread is in it"); \
        symmetric = value;                                                                   \
        const int status = routine(team, &symmetric, &symmetric, 1);                         \
        value = symmetric;                                                                   \
        busy.clear(std::memory_order_release);                                               \
        detail::require(status == 0, "isomer::" #name ": this PE is not in the team");       \
        return value;                                                                        \
    }
ISOMER_BY_VALUE(sum, shmem_sum_reduce)
ISOMER_BY_VALUE(product, shmem_prod_reduce)
ISOMER_BY_VALUE(min, shmem_min_reduce)
ISOMER_BY_VALUE(max, shmem_max_reduce)
ISOMER_BY_VALUE(bit_and, shmem_and_reduce)
ISOMER_BY_VALUE(bit_or, shmem_or_reduce)
ISOMER_BY_VALUE(bit_xor, shmem_xor_reduce)
#undef ISOMER_BY_VALUE

// Runs `function(message)`, or `function(message, sender)`, on the PE that a message is sent to. A
// Message is a plain type, or a std::span<const T> of one. It has at most SHMEMX_AM_MAX_MEDIUM
// bytes. The destructor waits for all messages, so the function may capture by reference.
template <Plain Message, class Function>
class Handler {
    static constexpr bool is_span = requires {
        requires std::is_same_v<Message, std::span<typename Message::element_type>>;
    };
    static_assert(sizeof(Message) <= SHMEMX_AM_MAX_MEDIUM, "the message is too large");

public:
    ISOMER_INLINED explicit Handler(Function function)
        : function_(std::move(function)), number_(shmemx_am_register_with(run, target_)) {}
    Handler(const Handler&) = delete;
    Handler& operator=(const Handler&) = delete;
    ISOMER_INLINED ~Handler() {
        if (detail::unwinding()) {
            *target_ = nullptr;  // Messages may yet arrive, and are dropped.
        } else {
            shmemx_am_quiet();
            delete target_;
        }
    }

    ISOMER_INLINED void send(const Message& message, int pe) const {
        const auto bytes = bytes_of(message);
        shmemx_am_request(number_, nullptr, 0, bytes.data(), bytes.size(), pe);
    }
    // From another handler, to the sender of its message.
    ISOMER_INLINED void reply(const Message& message) const {
        const auto bytes = bytes_of(message);
        shmemx_am_reply(number_, nullptr, 0, bytes.data(), bytes.size());
    }

private:
    static std::span<const std::byte> bytes_of(const Message& message) {
        if constexpr (is_span) return std::as_bytes(message);
        return std::as_bytes(std::span(&message, 1));
    }

    static Message unpacked(const shmemx_am_message_t& arrived) {
        if constexpr (is_span) {
            using Element = typename Message::element_type;
            static_assert(Plain<Element> && alignof(Element) <= 8,
                          "a payload is aligned to 8 bytes");
            return {static_cast<Element*>(arrived.payload), arrived.size / sizeof(Element)};
        } else {
            return std::bit_cast<Message>(
                *static_cast<std::array<char, sizeof(Message)>*>(arrived.payload));
        }
    }

    // NOLINTNEXTLINE(bugprone-exception-escape): an exception cannot pass through the library.
    static void run(const shmemx_am_message_t* arrived, void* target) noexcept {
        Function* const function = *static_cast<Function**>(target);
        if (function == nullptr) return;
        if constexpr (std::is_invocable_v<Function&, Message, int>) {
            (*function)(unpacked(*arrived), arrived->pe);
        } else {
            (*function)(unpacked(*arrived));
        }
    }

    mutable Function function_;
    Function** target_ = new Function*(&function_);
    int number_;
};

template <Plain Message, class Function>
ISOMER_INLINED Handler<Message, Function> handler(Function function) {
    return Handler<Message, Function>(std::move(function));
}

}  // namespace isomer

#undef ISOMER_INLINED
#endif
