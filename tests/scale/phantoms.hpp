// The rest of a job of any size, as the leader of one host sees it. Every other PE has always
// arrived already, brings zeros to a collective, and sends this one the active messages that it
// gets.
#pragma once

#include <deque>
#include <numeric>

#include "base/file_descriptor.hpp"
#include "coll/slots.hpp"
#include "core/self.hpp"
#include "runtime/messages/frame.hpp"
#include "tests/scale/meters.hpp"

namespace isomer::census {

class PhantomLauncher final : public IdleLauncher {
public:
    PhantomLauncher(int hosts, int pes_on_each, int my_host) : pes_on_each_(pes_on_each) {
        my_pe_ = my_host * pes_on_each;
        n_pes_ = hosts * pes_on_each;
        host_pes_ = pes_from(my_pe_);
    }

    std::string exchange(std::string_view value, Audience /*audience*/) override {
        values_.emplace_back(value);
        return std::to_string(values_.size() - 1);
    }

    std::string fetch(int pe, const std::string& name) override {
        const std::size_t index = std::stoul(name);
        if (!values_[index].empty()) return as_from(pe, values_[index]);
        std::string reports;  // That PE has collected them.
        for (int leader = 0; leader < n_pes_; leader += pes_on_each_)
            reports += as_from(leader, values_[index - 1]);
        return reports;
    }

    // One file serves for all the neighbours.
    void share_descriptor(int mine, FunctionRef<void(int, int)> visit) override {
        const FileDescriptor theirs(memfd_create("phantoms", MFD_CLOEXEC));
        if (ftruncate(theirs.get(), 1L << 40) != 0) fail_with_errno("could not size a file");
        core::Status flushed{};
        flushed.flushed = true;
        store(theirs.get(), core::ControlLayout::board, flushed);
        const coll::SlotLayout layout(n_pes_);
        for (const int bank : {0, 1}) {
            store(theirs.get(), layout.cell(0, bank), UINT64_MAX);
            for (int round = 0; n_pes_ >> round > 0; ++round)
                store(mine, layout.mailbox(0, bank, round), UINT64_MAX);
        }
        for (const int pe : std::span(host_pes_).subspan(1)) visit(pe, theirs.get());
    }

private:
    std::vector<int> pes_from(int leader) const {
        std::vector<int> pes(pes_on_each_);
        std::iota(pes.begin(), pes.end(), leader);
        return pes;
    }
    std::string list_from(int leader) const {
        return {reinterpret_cast<const char*>(pes_from(leader).data()), pes_on_each_ * sizeof(int)};
    }
    // Only an address, and the end of a report that lists a host's PEs, differ from this PE's.
    std::string as_from(int pe, const std::string& value) const {
        if (value == "phantom") return std::to_string(pe);
        const std::string mine = list_from(my_pe_);
        if (pe == my_pe_ || !value.ends_with(mine)) return value;
        return value.substr(0, value.size() - mine.size()) + list_from(pe);
    }
    static void store(int file, spml::Location in_control, const auto& value) {
        const std::size_t offset = memheap::StaticData::instance().size() + in_control.offset();
        if (pwrite(file, &value, sizeof value, static_cast<off_t>(offset)) < 0)
            fail_with_errno("could not write");
    }

    int pes_on_each_;
    std::vector<std::string> values_;
};

class PhantomLink final : public spml::Link {
public:
    static inline std::atomic<const core::Self*> self = nullptr;

    std::unique_ptr<spml::Worker> open_worker(spml::Receiver& receiver) override {
        return std::make_unique<Worker>(receiver);
    }
    std::unique_ptr<spml::Registration> register_memory(Bytes /*memory*/) override {
        return std::make_unique<spml::Registration>();
    }
    spml::LinkTraits traits() const override { return {}; }
    std::string description() const override { return "phantoms"; }

private:
    using Packets = std::deque<std::vector<std::byte>>;

    // Applies a write to `pe`'s rings as if `pe` had made it to this PE's.
    static void mirror(int pe, const Record& record, Bytes contents) {
        if (self == nullptr) return;
        const core::Self& me = *self;
        const std::size_t rings =
            core::ControlLayout(coll::SlotLayout(me.n_pes).size(), 0, false).rings.offset();
        if (record.location.segment() != 1 || record.location.offset() < rings) return;
        const runtime::RingLayout layout(me.n_pes, {1, rings});
        const auto apply = [&](const spml::Signal& signal) {
            spml::shm::apply(me.segments.address_of(signal.word), signal.update, nullptr);
        };
        if (record.location.offset() < layout.block(0).offset()) {
            apply(layout.introduction(pe));
            return apply(layout.ring_of_doorbell(pe));
        }
        const std::size_t within = record.location.offset() - layout.block(me.my_pe).offset();
        const spml::Location place = layout.block(pe) + within;
        if (record.kind == RecordKind::atomic)
            return apply(
                {place, {record.op, 8, spml::net::Reader(contents).read<std::uint64_t>()}});
        std::vector frames(contents.begin(), contents.end());
        for (std::size_t at = 0; at < frames.size();) {
            const runtime::FrameHeader header(&frames[at]);
            if (header.kind() == runtime::FrameKind::envelope)
                spml::net::write(&frames[at],
                                 runtime::FrameHeader::envelope(me.my_pe, header.body_size()));
            at += header.frame_size();
        }
        std::ranges::copy(frames, me.segments.address_of(place));
    }

    struct Endpoint final : spml::Endpoint {
        Endpoint(int its_pe, Packets& its_answers) : pe(its_pe), answers(its_answers) {}

        // A get finds every flag set, and an atomic finds zero.
        void send(const spml::MessageParts& parts, spml::Pending& /*pending*/) override {
            std::vector<std::byte> answer(sizeof(PacketHeader));
            const PacketHeader header =
                for_each_record(parts, [&](const Record& record, Bytes contents) {
                    const bool gets = record.kind == RecordKind::get;
                    if (!gets && record.kind != RecordKind::fetching_atomic)
                        return mirror(pe, record, contents);
                    const std::size_t at = answer.size();
                    answer.resize(at + sizeof record + record.size, std::byte{gets});
                    spml::net::write(&answer[at],
                                     spml::net::record_of(RecordKind::reply, {}, record.size));
                });
            const std::size_t taken =
                parts[0].size + parts[1].size + parts[2].size - sizeof header - header.address_size;
            if (taken == 0) return;
            spml::net::write(answer.data(), PacketHeader{pe, 0, 0, 0, position,
                                                         header.position + taken, header.secret});
            position += answer.size() - sizeof(PacketHeader);
            answers.push_back(std::move(answer));
        }
        std::unique_ptr<spml::RemoteSegment> unpack(std::string_view /*key*/) override {
            fail("phantoms have no RMA");
        }
        void flush(spml::Pending& /*pending*/) override {}

        int pe;
        Packets& answers;
        std::uint64_t position = 0;
    };

    struct Worker final : spml::Worker {
        explicit Worker(spml::Receiver& its_receiver) : receiver(its_receiver) {}

        std::string address() const override { return "phantom"; }
        std::unique_ptr<spml::Endpoint> connect(std::string_view pe) override {
            return std::make_unique<Endpoint>(std::stoi(std::string(pe)), answers);
        }
        bool progress() override {
            const Packets arrived = std::exchange(answers, {});
            for (const auto& packet : arrived) receiver.receive(packet);
            return !arrived.empty();
        }
        int arm() override { return -1; }

        spml::Receiver& receiver;
        Packets answers;
    };
};

}  // namespace isomer::census
