// What a network library must provide. Each one is a plug-in, loaded only by jobs that need it;
// packing, ordering, flow control and progress are built on this once, in net/.
//
// A worker and what it created are used by one thread at a time. No call but `connect` blocks, and
// none refuses for lack of resources: work that cannot start yet is queued. Failures are thrown as
// Error, by the call itself or by a later `progress`.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "spml/operation.hpp"

namespace isomer::spml {

using Bytes = std::span<const std::byte>;

// Laid out like an iovec.
struct MessagePart {
    const std::byte* data;
    std::size_t size;
};
// A message is these parts, joined. Empty parts come last, and the first is never empty.
using MessageParts = std::array<MessagePart, 3>;
inline constexpr std::size_t largest_message = (128 + 40) * std::size_t{1024};

// Counts unfinished operations. An operation that does not finish at once raises it, and
// `progress` lowers it again. Until then it, and everything passed with it, stays in place.
struct Pending {
    std::size_t count = 0;
    int pe = -1;  // For error messages.
};

// Access to one registration of one peer, valid on the endpoint that unpacked it.
class RemoteSegment {
public:
    virtual ~RemoteSegment() = default;

    // Links register even a source for writing, so where they pin pages it must be writable.
    // Finished means that the source may be reused, not that the data has arrived.
    virtual void put(std::size_t offset, Buffer source, std::size_t size, Pending& pending) = 0;
    virtual void get(Buffer dest, std::size_t offset, std::size_t size, Pending& pending) = 0;
    // The operation is never `fetch` or `set`. `fetched` may be null for add and the bitwise ones.
    virtual void atomic(std::size_t offset, const Atomic& atomic, void* fetched,
                        Pending& pending) = 0;
};

class Endpoint {
public:
    virtual ~Endpoint() = default;

    // Reliable, but messages may arrive in any order.
    virtual void send(const MessageParts& parts, Pending& pending) = 0;
    virtual std::unique_ptr<RemoteSegment> unpack(std::string_view key) = 0;
    // Finishes when this endpoint's earlier puts and atomics have reached the target's card.
    virtual void flush(Pending& pending) = 0;
};

class Receiver {
public:
    // Called inside `progress`, or inside a `send` to the same worker. It calls nothing in the
    // link, and may not keep the message.
    virtual void receive(Bytes message) noexcept = 0;

protected:
    ~Receiver() = default;
};

class Worker {
public:
    virtual ~Worker() = default;

    virtual std::string address() const = 0;
    virtual std::unique_ptr<Endpoint> connect(std::string_view address) = 0;
    // Whether anything happened.
    virtual bool progress() = 0;
    // After an idle `progress`: a descriptor that usually becomes readable when a message arrives,
    // or -1 if there is none just now.
    virtual int arm() = 0;
};

// Emulated RMA obeys whoever can reach the link's port, and needs no secret.
enum class RmaUse : std::uint8_t { always, if_offloaded, never };

struct LinkOptions {
    int n_pes;
    bool one_host;  // Listen on loopback only.
    bool device_atomics;
    bool gpu_memory = false;      // The program may come to register some.
    RmaUse rma = RmaUse::always;  // Without it, registrations open nothing and have no key.
    bool group_memory = false;    // It may use shared memory that the user's group can write.
    std::uint64_t secret = 0;     // The job's, for a link that can ask a connection for it.
};

struct LinkTraits {
    bool offloads_rma;  // Hardware performs puts and gets.
    bool pins_pages;    // It holds on to the physical pages that it registers or sends from.
    bool has_atomics;   // RemoteSegment::atomic may be used, if the options ask for device atomics.
    // If not, flushed writes are only sure to show in memory once a later get has finished. In a
    // GPU's memory that is always so, and the get must be from that GPU.
    bool flush_shows_writes;
};

struct Registration {
    virtual ~Registration() = default;
    std::string key;  // With which peers reach the memory, through this process's first worker.
};

class Link {
public:
    virtual ~Link() = default;

    // Any thread may call these three at any time.
    virtual std::unique_ptr<Worker> open_worker(Receiver& receiver) = 0;
    // May be refused. A registration ends before the link does.
    virtual std::unique_ptr<Registration> register_memory(Bytes memory) = 0;
    // Refused unless the card then uses it with no CUDA call. It may then be the local buffer of a
    // put or a get.
    virtual std::unique_ptr<Registration> register_gpu_memory(Bytes /*memory*/, int /*gpu*/) {
        fail("{} takes no GPU memory", description());
    }

    virtual LinkTraits traits() const = 0;
    virtual std::string description() const = 0;
};

// Each plug-in exports one function of this type and name, which returns a new link.
using LinkFactory = Link* (*)(const LinkOptions& options);
inline constexpr const char* link_factory_name = "isomer_open_link";

}  // namespace isomer::spml
