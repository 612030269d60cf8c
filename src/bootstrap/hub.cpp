#include "bootstrap/hub.hpp"

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "base/unsanitized.hpp"

namespace isomer::bootstrap::hub {
namespace {

using Clock = std::chrono::steady_clock;
using Heading = std::array<std::int32_t, 3>;

Message failure(std::string cause) { return {Topic::failure, EXIT_FAILURE, -1, std::move(cause)}; }

class Hub {
public:
    Hub(bool for_other_hosts, std::chrono::milliseconds time_to_arrive)
        : door_(for_other_hosts ? Interfaces::of_the_job : Interfaces::loopback,
                sizeof(Introduction)),
          time_to_arrive_(time_to_arrive) {}

    const Ticket& ticket() const { return door_.ticket(); }

    void serve() try {
        await_everyone();
        while (!ending_ && left_ < n_pes_) listen(-1);
    } catch (const std::exception& error) {
        end(failure(error.what()));
    }

private:
    struct Member {
        Socket socket;  // Empty once it has left.
        std::uint64_t host;
        bool is_here;  // In this process, which may exit as soon as it has an answer.
        bool has_finalized = false;
        std::map<int, std::string> values{};
    };

    // Even if one has failed meanwhile, so that the rest learn why.
    void await_everyone() {
        // The first PE to arrive starts the clock again.
        deadline_ = Clock::now() + time_to_arrive_ + std::chrono::minutes(1);
        while (members_.empty() || std::ssize(members_) < n_pes_) {
            if (time_to_arrive_.count() > 0 && Clock::now() > deadline_) name_the_missing();
            listen(100);
            door_.admit([&](Socket socket, std::string_view introduction) {
                welcome(std::move(socket), from_bytes<Introduction>(introduction));
            });
        }
        door_.close();
        answer_by_host(Topic::arrived, [](int pe) { return std::string(bytes_of(pe)); });
    }

    [[noreturn]] void name_the_missing() const {
        std::vector<int> missing;
        for (int pe = 0; pe < n_pes_; ++pe) {
            if (!members_.contains(pe)) missing.push_back(pe);
        }
        fail("{} of {} did not arrive within {:g} s (SHMEM_START_TIMEOUT sets this limit)",
             missing.empty() ? "" : format_pes(missing), n_pes_,
             std::chrono::duration<double>(time_to_arrive_).count());
    }

    std::string mistake_of(const Introduction& who) const {
        if (who.n_pes != n_pes_) {
            return fmt::format("PE {} says that the job has {} PEs, and PE {} that it has {}",
                               members_.begin()->first, n_pes_, who.pe, who.n_pes);
        }
        if (const std::size_t limit = limit_on(RLIMIT_NOFILE); std::cmp_greater(n_pes_, limit)) {
            return fmt::format(
                "a job of {} PEs needs as many open files in the process that made its id, where "
                "ulimit -Hn allows {}",
                n_pes_, limit);
        }
        if (!members_.contains(who.pe)) return {};
        return fmt::format("two processes say they are PE {}", who.pe);
    }

    void welcome(Socket socket, const Introduction& who) {
        if (members_.empty()) {
            n_pes_ = who.n_pes;
            deadline_ = Clock::now() + time_to_arrive_;
            make_room_for_connections(n_pes_);
        }
        if (ending_) {
            ending_->send(std::exchange(socket, {}));
        } else if (const std::string mistake = mistake_of(who); !mistake.empty()) {
            failure(mistake).send(std::exchange(socket, {}));
            end(failure(mistake));
        }
        const bool is_here = who.host == ticket().host && who.pid == getpid();
        members_.emplace(who.pe, Member{std::move(socket), who.host, is_here});
    }

    void listen(int milliseconds) {
        std::vector<pollfd> ready;
        ready.reserve(members_.size());
        for (const auto& [pe, member] : members_) ready.push_back({member.socket.get(), POLLIN, 0});
        door_.watch(ready);
        poll(ready.data(), ready.size(), milliseconds);
        auto next = ready.begin();
        for (auto& [pe, member] : members_) {
            if ((next++)->revents == 0 || ending_) continue;
            if (std::optional<Message> message = Message::receive(member.socket)) {
                act(pe, member, std::move(*message));
            } else if (member.has_finalized) {
                member.socket = {};
                ++left_;
                last_to_leave_ = pe;
            } else {
                end(failure(fmt::format("PE {} has died, or exited before shmem_finalize", pe)));
            }
        }
        if (left_ > 0 && meeting_ > 0)
            fail("PE {} has exited: every PE must initialize as many times", last_to_leave_);
    }

    void act(int pe, Member& member, Message message) {
        switch (message.topic) {
            case Topic::meet:
                member.values[message.number] = std::move(message.text);
                if (++meeting_ < n_pes_) return;
                meeting_ = 0;
                return answer_by_host(Topic::meet, [&](int each) {
                    return as_field(members_.at(each).values[message.number]);
                });
            case Topic::fetch:
                message.text = members_.at(message.pe).values[message.number];
                message.send(member.socket);
                return;
            case Topic::finalized: member.has_finalized = message.number != 0; return;
            case Topic::flush:
                for (const auto& [number, other] : members_) {
                    if (other.host == member.host) message.send(other.socket);
                }
                return;
            default: message.pe = pe; end(message);
        }
    }

    void for_each_member(FunctionRef<void(const Member&)> visit) const {
        for (const bool is_here : {false, true}) {
            for (const auto& [pe, member] : members_) {
                if (member.is_here == is_here) visit(member);
            }
        }
    }

    void end(const Message& ending) {
        for_each_member([&](const Member& member) { ending.send(member.socket); });
        for (auto& [pe, member] : members_) member.socket = {};
        ending_ = ending;
    }

    void answer_by_host(Topic topic, FunctionRef<std::string(int pe)> part_of) const {
        if (ending_) return;
        std::map<std::uint64_t, std::string> hosts;
        for (const auto& [pe, member] : members_) hosts[member.host] += part_of(pe);
        for_each_member([&](const Member& member) {
            Message{topic, 0, 0, hosts[member.host]}.send(member.socket);
        });
    }

    Door door_;
    std::chrono::milliseconds time_to_arrive_;
    Clock::time_point deadline_;
    int n_pes_ = 0;
    std::map<int, Member> members_;
    int meeting_ = 0;
    int left_ = 0;
    int last_to_leave_ = 0;
    std::optional<Message> ending_;
};

}  // namespace

bool Message::send(const Socket& to) const {
    const Heading heading = {static_cast<std::int32_t>(topic), number, pe};
    return to.send(as_field(std::string(bytes_of(heading)) + text));
}

std::optional<Message> Message::receive(const Socket& from) {
    const std::optional<std::string> bytes = from.receive_field();
    if (!bytes || bytes->size() < sizeof(Heading)) return {};
    const auto [topic, number, pe] = from_bytes<Heading>(*bytes);
    return Message{static_cast<Topic>(topic), number, pe, bytes->substr(sizeof(Heading))};
}

Ticket open(bool for_other_hosts) {
    auto hub = std::make_unique<Hub>(for_other_hosts, read_start_timeout());
    const Ticket ticket = hub->ticket();
    const LibraryThreadScope not_the_programs;
    std::thread([hub = std::move(hub)]() mutable {
        pthread_setname_np(pthread_self(), "isomer-hub");
        const Unsanitized hidden;
        hub->serve();
        hub.reset();
    }).detach();
    return ticket;
}

}  // namespace isomer::bootstrap::hub
