#include <pmix.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "base/launch_protocol.hpp"
#include "base/threads.hpp"
#include "bootstrap/launcher.hpp"

namespace isomer::bootstrap {
namespace {

// PMIx leaves the codes below PMIX_EXTERNAL_ERR_BASE to its users.
constexpr pmix_status_t flush_event = PMIX_EXTERNAL_ERR_BASE - 1606;

void require(pmix_status_t status, std::string_view action) {
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
        fail("could not {}: PMIx says {}", action, PMIx_Error_string(status));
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

std::atomic<void (*)()> after_flush = nullptr;

void flush_streams(std::size_t /*handler*/, pmix_status_t /*event*/, const pmix_proc_t* /*source*/,
                   pmix_info_t* /*info*/, std::size_t /*infos*/, pmix_info_t* /*results*/,
                   std::size_t /*result_count*/, pmix_event_notification_cbfunc_fn_t done,
                   void* done_argument) {
    std::fflush(stdout);  // First, because flushing everything waits for a thread reading stdin.
    std::fflush(nullptr);
    if (const auto flushed = after_flush.load()) flushed();
    if (done) done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, done_argument);
}

class Pmix final : public Launcher {
public:
    Pmix() {
        {
            const LibraryThreadScope pmix_threads;
            require(PMIx_Init(&self_, nullptr, 0), "reach the launcher that set PMIX_RANK");
        }
        my_pe_ = static_cast<int>(self_.rank);
        n_pes_ = static_cast<int>(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32);

        host_pes_.clear();
        std::istringstream peers(get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS)->data.string);
        for (std::string pe; std::getline(peers, pe, ',');) host_pes_.push_back(std::stoi(pe));
        std::ranges::sort(host_pes_);

        prints_aborts_ = job_has(launch_protocol::prints_aborts_key);
        pmix_status_t event = flush_event;
        PMIx_Register_event_handler(&event, 1, nullptr, 0, flush_streams, nullptr, nullptr);
    }

    Pmix(const Pmix&) = delete;
    Pmix& operator=(const Pmix&) = delete;
    ~Pmix() override { PMIx_Finalize(nullptr, 0); }

    // Each exchange has its own key, because PMIx may keep serving a key's first value.
    std::string exchange(std::string_view value) override {
        std::string name = fmt::format("isomer.{}", exchanges_++);
        if (!value.empty()) {
            pmix_value_t bytes{};
            bytes.type = PMIX_BYTE_OBJECT;
            bytes.data.bo = {const_cast<char*>(value.data()), value.size()};
            commit(name.c_str(), bytes);
        }
        const pmix_info_t collect = directive(PMIX_COLLECT_DATA);
        require(PMIx_Fence(nullptr, 0, &collect, 1), "exchange addresses with the other PEs");
        return name;
    }

    std::string fetch(int pe, const std::string& name) override {
        const Value value = get(static_cast<pmix_rank_t>(pe), name.c_str());
        return {value->data.bo.bytes, value->data.bo.size};
    }

    void barrier() override { require(PMIx_Fence(nullptr, 0, nullptr, 0), "meet the other PEs"); }

    void set_finalized(bool finalized) override {
        pmix_value_t flag{};
        flag.type = PMIX_BOOL;
        flag.data.flag = finalized;
        commit(launch_protocol::finalized_key, flag);
    }

    // An event for the whole job would hang Open MPI 4.1's daemons.
    void request_flush() override {
        // Default handlers, such as an MPI library's, would take an unknown event for an error.
        static const pmix_info_t only_our_handler = directive(PMIX_EVENT_NON_DEFAULT);
        PMIx_Notify_event(
            flush_event, &self_, PMIX_RANGE_LOCAL, &only_our_handler, 1,
            [](pmix_status_t, void*) {}, nullptr);
    }

    void on_flush(void (*flushed)()) override { after_flush = flushed; }

    bool prints_aborts() const override { return prints_aborts_; }

    void abort(Ending ending, int status, const std::string& message) override {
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
    unsigned exchanges_ = 0;
};

}  // namespace

std::unique_ptr<Launcher> connect_pmix() { return std::make_unique<Pmix>(); }

}  // namespace isomer::bootstrap
