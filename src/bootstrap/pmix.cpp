#include <pmix.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "base/cpu.hpp"
#include "base/error.hpp"
#include "base/launch_protocol.hpp"
#include "base/limits.hpp"
#include "base/standard_io.hpp"
#include "base/threads.hpp"
#include "bootstrap/canary.hpp"
#include "bootstrap/fields.hpp"
#include "bootstrap/host_ring.hpp"
#include "bootstrap/host_tree.hpp"
#include "bootstrap/launcher.hpp"
#include "bootstrap/leaks.hpp"

namespace isomer::bootstrap {
namespace {

// PMIx leaves the codes below PMIX_EXTERNAL_ERR_BASE to its users.
constexpr pmix_status_t flush_event = PMIX_EXTERNAL_ERR_BASE - 1606;

constexpr const char* ring_key = "isomer.ring";
constexpr std::size_t descriptors_to_start = 8;
constexpr std::size_t stack_to_start = 64 * KiB;

void require(pmix_status_t status, std::string_view action) {
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
        fail("could not {}: PMIx says {}", action, PMIx_Error_string(status));
    }
}

// PMIx compares the id that a client sees with the one that its launcher does.
void require_own_user_id() {
    std::ifstream ranges("/proc/self/uid_map");
    for (std::uint64_t inside = 0, outside = 0, count = 0; ranges >> inside >> outside >> count;) {
        if (inside == outside || geteuid() - inside >= count) continue;
        fail(
            "could not reach the launcher, as PMIx refuses a PE that is user {} in its container "
            "and user {} outside: map the user to itself, as unshare -Uc does",
            geteuid(), outside + geteuid() - inside);
    }
}

struct ValueRelease {
    void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};
using Value = std::unique_ptr<pmix_value_t, ValueRelease>;

// A directive that is set to true. It owns no memory, so it needs no destructor.
pmix_info_t directive(const char* key) {
    pmix_info_t info{};
    const bool on = true;
    PMIX_INFO_LOAD(&info, key, &on, PMIX_BOOL);
    return info;
}

// Before PMIx 4, the code that is now PMIX_ERR_LOST_CONNECTION.
constexpr pmix_status_t old_lost_server_event = -101;
#ifndef PMIX_ERR_LOST_CONNECTION
#define PMIX_ERR_LOST_CONNECTION old_lost_server_event
#endif

// For the handlers, which PMIx gives no argument of ours.
pmix_proc_t this_process{};
std::atomic<void (*)()> after_flush = nullptr;

// The launcher may serve other jobs on this host too.
void on_flush_event(std::size_t /*handler*/, pmix_status_t /*event*/, const pmix_proc_t* source,
                    pmix_info_t* /*info*/, std::size_t /*infos*/, pmix_info_t* /*results*/,
                    std::size_t /*result_count*/, pmix_event_notification_cbfunc_fn_t done,
                    void* done_argument) {
    const auto act = after_flush.load();
    if (act != nullptr && std::string_view(source->nspace) == this_process.nspace) act();
    if (done) done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, done_argument);
}

// Nothing else would end this PE. A server keeps the loss of a client to itself.
void on_lost_launcher(std::size_t /*handler*/, pmix_status_t /*event*/,
                      const pmix_proc_t* /*source*/, pmix_info_t* /*info*/, std::size_t /*infos*/,
                      pmix_info_t* /*results*/, std::size_t /*result_count*/,
                      pmix_event_notification_cbfunc_fn_t /*done*/, void* /*done_argument*/) {
    flush_files();
    say(fmt::format("isomer: PE {}: its launcher has gone, so it ends too", this_process.rank));
    _exit(EXIT_FAILURE);
}

class Pmix final : public Launcher {
public:
    Pmix() {
        {
            const LibraryThreadScope pmix_threads;
            const LeaksExcused its_leaks;
            const pmix_status_t status = PMIx_Init(&self_, nullptr, 0);
            if (status != PMIX_SUCCESS) require_own_user_id();
            require(status, "reach the launcher that set PMIX_RANK");
        }
        this_process = self_;
        my_pe_ = static_cast<int>(self_.rank);
        n_pes_ = static_cast<int>(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32);

        host_pes_.clear();
        std::istringstream peers(get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS)->data.string);
        for (std::string pe; std::getline(peers, pe, ',');) host_pes_.push_back(std::stoi(pe));
        std::ranges::sort(host_pes_);

        prints_aborts_ = job_has(launch_protocol::prints_aborts_key);
        pmix_status_t event = flush_event;
        PMIx_Register_event_handler(&event, 1, nullptr, 0, on_flush_event, nullptr, nullptr);
        for (pmix_status_t loss : {PMIX_ERR_LOST_CONNECTION, old_lost_server_event})
            PMIx_Register_event_handler(&loss, 1, nullptr, 0, on_lost_launcher, nullptr, nullptr);
    }

    ~Pmix() override { PMIx_Finalize(nullptr, 0); }
    bool is_reachable() const override { return canary_.is_alive(); }

    // PMIx forgets no key, and sends all of them again with each new one. So what need not leave
    // the host goes round the ring, and after the first init the rest goes through the tree.
    std::string exchange(std::string_view value, Audience audience) override {
        canary_.require_alive();
        if (!ring_) join_ring();
        std::string name = fmt::format("isomer.{}", exchanges_++);
        if (inits_ > 1 && !has_one_host() && pass_through_tree(name, value)) return name;
        const bool passed =
            (has_one_host() || audience == Audience::host) && pass_round(name, value);
        // Another host's ring may be broken, and its fence needs every PE.
        if (!passed || !has_one_host()) publish(name, passed ? "" : value);
        return name;
    }

    std::string fetch(int pe, const std::string& name) override {
        if (const std::lock_guard lock(passed_mutex_); passed_.contains(name))
            return passed_[name].at(pe);
        canary_.require_alive();
        const Value value = get(static_cast<pmix_rank_t>(pe), name.c_str());
        return {value->data.bo.bytes, value->data.bo.size};
    }

    void barrier() override {
        canary_.require_alive();
        const bool joins = tree_ && !leaders().empty() && !std::exchange(has_joined_tree_, true);
        joins ? join_tree() : fence();
    }

    void share_descriptor(int mine, FunctionRef<void(int, int)> visit) override {
        ring_->share(mine, [&](int place, int file) { visit(host_pes_[place], file); });
    }

    void set_finalized(bool finalized) override {
        canary_.require_alive();
        if (!finalized) {
            passed_.clear();
            ++inits_;
        }
        pmix_value_t flag{};
        flag.type = PMIX_BOOL;
        flag.data.flag = finalized;
        commit(launch_protocol::finalized_key, flag);
    }

    // An event for the whole job would hang Open MPI 4.1's daemons.
    void request_flush() override {
        canary_.require_alive();
        // Default handlers, such as an MPI library's, would take an unknown event for an error.
        static const pmix_info_t only_our_handler = directive(PMIX_EVENT_NON_DEFAULT);
        PMIx_Notify_event(
            flush_event, &self_, PMIX_RANGE_LOCAL, &only_our_handler, 1,
            [](pmix_status_t, void*) {}, nullptr);
    }

    void on_flush(void (*flushed)()) override { after_flush = flushed; }

    bool prints_aborts() const override { return prints_aborts_ && canary_.is_alive(); }

    void abort(Ending ending, int status, const std::string& message) override {
        if (!canary_.is_alive()) return;
        if (prints_aborts_) {
            pmix_value_t reason{};
            reason.type = PMIX_UINT8;
            reason.data.uint8 = static_cast<std::uint8_t>(ending);
            PMIx_Put(PMIX_GLOBAL, launch_protocol::ending_key, &reason);
            PMIx_Commit();
        } else if (std::getenv(launch_protocol::wants_notices_variable) != nullptr) {
            using namespace launch_protocol;
            if (ending == Ending::dead_link) std::fputs(dead_link_notice, stderr);
            if (status == 0) std::fputs(clean_exit_notice, stderr);
        }
        PMIx_Abort(status, message.c_str(), nullptr, 0);
    }

private:
    std::size_t place_of(int pe) const {
        return std::ranges::lower_bound(host_pes_, pe) - host_pes_.begin();
    }

    // Falling back on a PMIx fence would wait forever for the PE that has gone.
    [[noreturn]] static void reject_lone_init() {
        fail_unless_ended("another PE has exited: every PE must initialize as many times");
    }

    std::vector<std::string> gather_on_host(std::string_view value) {
        std::vector<std::string> values = ring_->gather(value);
        if (std::exchange(ring_is_whole_, !values.empty()) && values.empty() && passed_.empty())
            reject_lone_init();
        return values;
    }

    bool pass_round(const std::string& name, std::string_view value) {
        std::vector<std::string> values = gather_on_host(value);
        const std::lock_guard lock(passed_mutex_);
        for (std::size_t place = 0; place < values.size(); ++place)
            passed_[name][host_pes_[place]] = std::move(values[place]);
        return ring_is_whole_;
    }

    // Each value travels behind its PE. Gives false, on every PE, if there is no tree.
    bool pass_through_tree(const std::string& name, std::string_view value) {
        std::string ours;
        for (const auto& each : gather_on_host(as_field(std::to_string(my_pe_)) + as_field(value)))
            ours += each;
        const std::optional<std::string> all = tree_is_whole_ ? tree_->gather(ours) : "";
        if (!all) reject_lone_init();
        const std::vector<std::string> shared = gather_on_host(*all);
        if (shared.empty() || shared[0].empty()) return false;

        const std::lock_guard lock(passed_mutex_);
        for (std::string_view rest = shared[0]; !rest.empty();) {
            const int pe = std::stoi(std::string(take_field(rest)));
            passed_[name][pe] = take_field(rest);
        }
        return true;
    }

    void join_ring() {
        ring_ = std::make_unique<HostRing>(place_of(my_pe_), host_pes_.size());
        const std::string address = HostRing::random_address();
        ring_->listen(address);
        if (!has_one_host() && my_pe_ == host_pes_[0]) tree_ = std::make_unique<HostTree>();
        publish(ring_key, tree_ ? address + tree_->listen() : address);
        ring_->connect(fetch(host_pes_[ring_->next_place()], ring_key));
        fence();
        ring_->accept();
    }

    // Replaces the first barrier at which the leaders are known, and so needs no extra fence.
    void join_tree() {
        const int host = host_number(my_pe_);
        if (host > 0) {
            const std::string addresses = fetch(leaders()[HostTree::parent_of(host)], ring_key);
            tree_->connect(addresses.substr(HostRing::address_size));
        }
        fence();
        tree_->accept(host, static_cast<int>(leaders().size()));
        if (!ring_is_whole_) tree_->hang_up();
        tree_is_whole_ = tree_->gather("").has_value();
    }

    void fence() const {
        // Under Slurm 22.05 a fence waits for other hosts only if it collects, which sends every
        // key again.
        const bool collects = std::string_view(self_.nspace).starts_with("slurm.");
        const pmix_info_t collect = directive(PMIX_COLLECT_DATA);
        require(PMIx_Fence(nullptr, 0, collects ? &collect : nullptr, collects ? 1 : 0),
                "meet the other PEs");
    }

    // Each value has its own key, because PMIx may keep serving a key's first value.
    static void publish(const std::string& key, std::string_view value) {
        if (!value.empty()) {
            pmix_value_t bytes{};
            bytes.type = PMIX_BYTE_OBJECT;
            bytes.data.bo = {const_cast<char*>(value.data()), value.size()};
            commit(key.c_str(), bytes);
        }
        const pmix_info_t collect = directive(PMIX_COLLECT_DATA);
        require(PMIx_Fence(nullptr, 0, &collect, 1), "exchange addresses with the other PEs");
    }

    pmix_proc_t process(pmix_rank_t rank) const {
        pmix_proc_t other = self_;
        other.rank = rank;
        return other;
    }

    Value get(pmix_rank_t rank, const char* key) const {
        const pmix_proc_t owner = process(rank);
        pmix_value_t* value = nullptr;
        require(PMIx_Get(&owner, key, nullptr, 0, &value), fmt::format("look up {}", key));
        return Value(value);
    }

    bool job_has(const char* key) const {
        const pmix_proc_t job = process(PMIX_RANK_WILDCARD);
        const pmix_info_t without_asking_the_server = directive(PMIX_OPTIONAL);
        pmix_value_t* value = nullptr;
        PMIx_Get(&job, key, &without_asking_the_server, 1, &value);
        return Value(value) != nullptr;
    }

    static void commit(const char* key, pmix_value_t& value) {
        require(PMIx_Put(PMIX_GLOBAL, key, &value), "publish to the other PEs");
        require(PMIx_Commit(), "publish to the other PEs");
    }

    pmix_proc_t self_{};
    bool prints_aborts_ = false;
    Canary canary_;  // Once it has died, a PMIx call would wait forever.
    unsigned exchanges_ = 0;
    std::unique_ptr<HostRing> ring_;  // Null until the first exchange.
    bool ring_is_whole_ = false;
    std::unique_ptr<HostTree> tree_;  // Only on a leader, and if there are other hosts.
    bool has_joined_tree_ = false;
    bool tree_is_whole_ = false;
    unsigned inits_ = 0;
    std::mutex passed_mutex_;
    std::map<std::string, std::map<int, std::string>> passed_;  // By name and PE, since that init.
};

}  // namespace

std::unique_ptr<Launcher> connect_pmix() {
    require_room(descriptors_to_start, stack_to_start);
    return std::make_unique<Pmix>();
}

}  // namespace isomer::bootstrap
