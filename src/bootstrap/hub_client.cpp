#include "bootstrap/hub_client.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <map>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/standard_io.hpp"
#include "base/text.hpp"
#include "bootstrap/canary.hpp"
#include "bootstrap/host_ring.hpp"
#include "bootstrap/library_thread.hpp"

namespace isomer::bootstrap {
namespace {

using namespace std::chrono_literals;
using hub::Message;
using hub::Topic;

constexpr int barrier_number = -1;
// For an init to return a failure. One that waits in shared memory never will.
constexpr auto time_to_return = 10s;

class HubClient final : public Launcher {
public:
    HubClient(Socket hub, Seat seat, std::function<void()> farewell)
        : hub_(std::move(hub)), farewell_(std::move(farewell)) {
        my_pe_ = seat.pe;
        n_pes_ = seat.n_pes;
        // The hub keeps the time limit, and names who is missing, unless it has been stopped.
        if (const auto limit = read_start_timeout(); limit > 0s) hub_.limit_waits(limit + 10s);
        const Message arrived = next_message();
        if (arrived.topic != Topic::arrived) fail("{}", cause_of(arrived));
        hub_.limit_waits({});
        host_pes_.resize(arrived.text.size() / sizeof(int));
        arrived.text.copy(reinterpret_cast<char*>(host_pes_.data()), arrived.text.size());
        listener_ =
            start_library_thread("isomer-listener", [this](const std::stop_token&) { listen(); });
    }

    ~HubClient() override {
        enter(Phase::closing);
        shutdown(hub_.get(), SHUT_RD);
        listener_.join();
        if (!failure_ || has_finalized_) farewell_();
    }

    std::string exchange(std::string_view value, Audience /*audience*/) override {
        if (!ring_) join_ring();
        return publish(value);
    }

    std::string fetch(int pe, const std::string& name) override {
        const int number = std::stoi(name);
        const std::lock_guard one_at_a_time(fetching_);
        if (const std::size_t place = place_of(pe);
            place < host_pes_.size() && host_pes_[place] == pe)
            return host_values_.at(number).at(place);
        return ask({Topic::fetch, number, pe});
    }

    void barrier() override { ask({Topic::meet, barrier_number}); }

    void share_descriptor(int mine, FunctionRef<void(int, int)> visit) override {
        ring_->share(mine, [&](int place, int file) { visit(host_pes_[place], file); });
    }

    // Each init uses the same numbers again, so the hub's memory does not grow.
    void set_finalized(bool finalized) override {
        if (!finalized) exchanges_ = 0;
        has_finalized_ = finalized;
        enter(finalized ? Phase::resting : Phase::starting);
        tell({Topic::finalized, finalized ? 1 : 0});
    }

    bool is_reachable() const override { return canary_.is_alive(); }
    void set_started() override { enter(Phase::running); }
    void request_flush() override { tell({Topic::flush}); }
    void on_flush(void (*flushed)()) override { after_flush_ = flushed; }

    // Waits until the hub has told the others, as it may be a thread of this process.
    void abort(Ending ending, int status, const std::string& message) override {
        if (!canary_.is_alive()) return;
        enter(Phase::closing);
        tell({ending == Ending::global_exit ? Topic::exit : Topic::failure, status, 0, message});
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, 2s, [&] { return failure_.has_value(); });
        if (ending == Ending::global_exit) farewell_();
    }

private:
    // What the loss of a PE does: it fails the init, ends the process, fails the next call, or
    // does nothing.
    enum class Phase : std::uint8_t { starting, running, resting, closing };

    void enter(Phase phase) {
        const std::lock_guard lock(mutex_);
        phase_ = phase;
        changed_.notify_all();
    }

    std::size_t place_of(int pe) const {
        return std::ranges::lower_bound(host_pes_, pe) - host_pes_.begin();
    }

    void join_ring() {
        ring_ = std::make_unique<HostRing>(place_of(my_pe_), host_pes_.size());
        const std::string address = HostRing::random_address();
        ring_->listen(address);
        ring_->connect(fetch(host_pes_[ring_->next_place()], publish(address)));
        barrier();
        ring_->accept();
    }

    std::string publish(std::string_view value) {
        const int number = exchanges_++;
        const std::string answer = ask({Topic::meet, number, 0, std::string(value)});
        const std::lock_guard lock(fetching_);
        std::vector<std::string>& values = host_values_[number] = {};
        for (std::string_view rest = answer; !rest.empty();) values.emplace_back(take_field(rest));
        return std::to_string(number);
    }

    void tell(const Message& message) {
        canary_.require_alive();
        const std::lock_guard lock(sending_);
        message.send(hub_);  // The listener reports a broken connection.
    }

    std::string ask(const Message& question) {
        tell(question);
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return failure_ || answers_.contains(question.topic); });
        auto answer = answers_.extract(question.topic);
        if (!answer) fail("{}", failure_.value_or(""));
        return std::move(answer.mapped());
    }

    Message next_message() const {
        return Message::receive(hub_).value_or(
            Message{Topic::failure, EXIT_FAILURE, -1,
                    "the process that made the job's id, usually PE 0, has died or exited"});
    }

    static std::string cause_of(const Message& ending) {
        if (ending.topic == Topic::exit)
            return fmt::format("PE {} has called shmem_global_exit", ending.pe);
        if (ending.pe < 0) return ending.text;
        // A report that begins so is one that the PE has printed itself.
        const bool is_printed = ending.text.starts_with("isomer: ");
        return fmt::format("PE {} has failed{}", ending.pe, is_printed ? "" : ": " + ending.text);
    }

    void listen() {
        Message message = next_message();
        for (; message.topic != Topic::failure && message.topic != Topic::exit;
             message = next_message()) {
            if (message.topic == Topic::flush) {
                if (const auto act = after_flush_.load()) act();
                continue;
            }
            const std::lock_guard lock(mutex_);
            answers_[message.topic] = std::move(message.text);
            changed_.notify_all();
        }

        std::unique_lock lock(mutex_);
        failure_ = cause_of(message);
        changed_.notify_all();
        changed_.wait_for(lock, time_to_return, [&] { return phase_ != Phase::starting; });
        const bool is_exit = message.topic == Topic::exit;
        if (phase_ == Phase::closing || (phase_ == Phase::resting && !is_exit)) return;
        flush_files();
        is_exit ? farewell_()
                : say(fmt::format("isomer: PE {}: the job ends: {}", my_pe_, cause_of(message)));
        _exit(message.number);
    }

    Socket hub_;
    std::function<void()> farewell_;
    Canary canary_;
    std::unique_ptr<HostRing> ring_;  // Null until the first exchange.
    int exchanges_ = 0;
    bool has_finalized_ = false;
    std::atomic<void (*)()> after_flush_ = nullptr;
    std::mutex sending_;
    std::mutex fetching_;
    std::map<int, std::vector<std::string>> host_values_;  // By number, and then by place.

    std::mutex mutex_;
    std::condition_variable changed_;
    Phase phase_ = Phase::starting;
    std::map<Topic, std::string> answers_;
    std::optional<std::string> failure_;
    std::jthread listener_;
};

}  // namespace

Seat Seat::from_variables(const char* pe_name, const char* n_pes_name) {
    const auto text = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string(value != nullptr ? value : "");
    };
    const auto pe = parse_unsigned(text(pe_name));
    const auto n_pes = parse_unsigned(text(n_pes_name));
    if (!pe || !n_pes || *pe >= *n_pes || *n_pes > INT_MAX) {
        fail("{}={} and {}={} are not valid: the first must be a whole number below the second",
             pe_name, quote(text(pe_name)), n_pes_name, quote(text(n_pes_name)));
    }
    return {static_cast<int>(*pe), static_cast<int>(*n_pes)};
}

Socket enter_hub(const Ticket& ticket, Seat seat) try {
    return ticket.enter(
        bytes_of(hub::Introduction{seat.pe, seat.n_pes, host_identity(), getpid()}));
} catch (const Error& error) {
    fail(
        "could not reach the process that made the job's id ({}): that must still be running, and "
        "an id serves one attempt to start one job",
        error.what());
}

void excuse_from_hub(const Ticket& ticket, Seat seat, const std::string& reason) try {
    Message{Topic::failure, EXIT_FAILURE, 0, reason}.send(enter_hub(ticket, seat));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): then no PE is waiting there.
}

std::unique_ptr<Launcher> join_through_hub(Socket hub, Seat seat, std::function<void()> farewell) {
    return std::make_unique<HubClient>(std::move(hub), seat, std::move(farewell));
}

}  // namespace isomer::bootstrap
