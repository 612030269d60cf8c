// Counts what one PE asks of its launcher and sends over its link, whether those are real or not.
#pragma once

#include <mutex>
#include <set>

#include "bootstrap/launcher.hpp"
#include "spml/net/wire.hpp"

namespace isomer::census {

using spml::Bytes;
using spml::net::PacketHeader;
using spml::net::Record;
using spml::net::RecordKind;

struct Tally {
    std::size_t messages = 0;  // Packets, except those that only answer or acknowledge.
    std::size_t bytes = 0;     // Of their records, as if none were in a run.
    std::set<const void*> peers;
    std::size_t rounds = 0;  // Waits that follow a message.
    std::size_t keys = 0;    // Read from the launcher.
    std::size_t exchanges = 0;
};

class Meter {
public:
    void update(auto change) {
        const std::lock_guard lock(mutex_);
        change(tally_);
    }
    Tally take() {
        const std::lock_guard lock(mutex_);
        return std::exchange(tally_, {});
    }

private:
    std::mutex mutex_;
    Tally tally_;
};
inline Meter meter;

// Calls `visit(record, contents)` for each.
inline PacketHeader for_each_record(const spml::MessageParts& parts, auto visit) {
    std::vector<std::byte> message;
    for (const auto& [data, size] : parts) message.insert(message.end(), data, data + size);
    spml::net::Reader packet(message);
    const auto header = packet.read<PacketHeader>();
    packet.take(header.address_size);
    while (packet.remaining() > 0) {
        const auto record = packet.read<Record>();
        if (record.kind == RecordKind::run) {
            const auto run = packet.read<spml::net::Run>();
            spml::net::Reader offsets(packet.take(4UL * run.count));
            packet.take(run.names_pes != 0 ? 4UL * run.count : 0);
            for (int i = 0; i < run.count; ++i) {
                const auto place = record.location + offsets.read<std::uint32_t>();
                visit(Record{run.kind, record.op, 1, record.size, place},
                      run.entry_data > 0 || run.kind == RecordKind::get
                          ? packet.take(run.entry_data)
                          : std::as_bytes(std::span(&run.operand, 1)));
            }
            continue;
        }
        std::size_t size = 0;
        switch (record.kind) {
            case RecordKind::put:
            case RecordKind::reply:
            case RecordKind::key: size = record.size; break;
            case RecordKind::put_strided:
                size = spml::net::Reader(packet).read<spml::net::Stride>().count * record.size;
                [[fallthrough]];
            case RecordKind::get_strided: size += sizeof(spml::net::Stride); break;
            case RecordKind::atomic:
            case RecordKind::fetching_atomic:
                size = record.op == spml::AtomicOp::compare_swap ? 16 : 8;
                break;
            default: break;
        }
        visit(record, packet.take(size));
    }
    return header;
}

class MeteredLink final : public spml::Link {
public:
    explicit MeteredLink(std::unique_ptr<Link> inner) : inner_(std::move(inner)) {}

    std::unique_ptr<spml::Worker> open_worker(spml::Receiver& receiver) override {
        return std::make_unique<Worker>(inner_->open_worker(receiver));
    }
    std::unique_ptr<spml::Registration> register_memory(Bytes memory) override {
        return inner_->register_memory(memory);
    }
    spml::LinkTraits traits() const override { return inner_->traits(); }
    std::string description() const override { return inner_->description(); }

private:
    struct Endpoint final : spml::Endpoint {
        explicit Endpoint(std::unique_ptr<spml::Endpoint> real) : inner(std::move(real)) {}

        void send(const spml::MessageParts& parts, spml::Pending& pending) override {
            std::size_t bytes = 0;
            for_each_record(parts, [&](const Record& record, Bytes contents) {
                if (record.kind != RecordKind::nothing && record.kind != RecordKind::reply)
                    bytes += sizeof record + contents.size();
            });
            meter.update([&](Tally& tally) {
                if (bytes == 0) return;
                ++tally.messages;
                tally.bytes += bytes;
                tally.peers.insert(this);
            });
            inner->send(parts, pending);
        }
        std::unique_ptr<spml::RemoteSegment> unpack(std::string_view key) override {
            return inner->unpack(key);
        }
        void flush(spml::Pending& pending) override { inner->flush(pending); }

        std::unique_ptr<spml::Endpoint> inner;
    };

    struct Worker final : spml::Worker {
        explicit Worker(std::unique_ptr<spml::Worker> real) : inner(std::move(real)) {}

        std::string address() const override { return inner->address(); }
        std::unique_ptr<spml::Endpoint> connect(std::string_view to) override {
            return std::make_unique<Endpoint>(inner->connect(to));
        }
        bool progress() override { return inner->progress(); }
        int arm() override { return inner->arm(); }

        std::unique_ptr<spml::Worker> inner;
    };

    std::unique_ptr<Link> inner_;
};

// What a launcher that is not real leaves undone.
class IdleLauncher : public bootstrap::Launcher {
public:
    void barrier() override {}
};

// What a host's PEs exchange among themselves does not go through the launcher.
class MeteredLauncher final : public IdleLauncher {
public:
    explicit MeteredLauncher(Launcher& inner) : inner_(inner) {
        my_pe_ = inner.my_pe();
        n_pes_ = inner.n_pes();
        host_pes_.assign(inner.host_pes().begin(), inner.host_pes().end());
    }

    std::string exchange(std::string_view value, Audience audience) override {
        std::string name = inner_.exchange(value, audience);
        if (audience == Audience::host) on_host_.insert(name);
        meter.update([](Tally& tally) { ++tally.exchanges; });
        return name;
    }
    std::string fetch(int pe, const std::string& name) override {
        if (!on_host_.contains(name)) meter.update([](Tally& tally) { ++tally.keys; });
        return inner_.fetch(pe, name);
    }
    void barrier() override { inner_.barrier(); }
    void share_descriptor(int mine, FunctionRef<void(int, int)> visit) override {
        inner_.share_descriptor(mine, visit);
    }
    void set_finalized(bool finalized) override { inner_.set_finalized(finalized); }

private:
    Launcher& inner_;
    std::set<std::string> on_host_;
};

}  // namespace isomer::census
