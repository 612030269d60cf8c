// The launcher as a PE sees it: who am I, who shares my host, key-value exchange, and abort.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"
#include "base/launch_protocol.hpp"
#include "bootstrap/fields.hpp"

namespace isomer::bootstrap {

using launch_protocol::Ending;

class Launcher {
public:
    virtual ~Launcher() = default;

    int my_pe() const { return my_pe_; }
    int n_pes() const { return n_pes_; }
    // Ascending, and including this PE.
    std::span<const int> host_pes() const { return host_pes_; }
    bool has_one_host() const { return std::ssize(host_pes_) == n_pes_; }

    // These two are known after the first survey. A host's leader is its lowest PE.
    std::span<const int> leaders() const { return leaders_; }  // Ascending.
    std::span<const int> leader_of_each_pe() const { return leader_of_; }
    int host_number(int pe) const;  // Its leader's place among the leaders.

    // Collective. Shares `value`, and returns the name to fetch it by.
    enum class Audience : std::uint8_t { job, host };
    virtual std::string exchange(std::string_view value, Audience audience) = 0;
    virtual std::string fetch(int pe, const std::string& name) = 0;
    virtual void barrier() = 0;
    // Collective, after an exchange. Visits the descriptors that this host's other PEs give, or
    // those of them that can be had.
    virtual void share_descriptor(int /*mine*/, FunctionRef<void(int pe, int file)> /*visit*/) {}

    // Collective. For each host, its PEs' values folded into its leader's by `fold(total, next)`.
    template <class T>
    std::vector<T> survey(const T& mine, auto fold) {
        const auto digest = [&](std::span<const std::string> values) {
            T total = unpack<T>(values[0]);
            for (const std::string& next : values.subspan(1)) fold(total, unpack<T>(next));
            return std::string(bytes_of(total));
        };
        std::vector<T> hosts;
        for (const std::string& host : survey_bytes(bytes_of(mine), digest))
            hosts.push_back(unpack<T>(host));
        return hosts;
    }
    // Collective. Every PE's `mine`, in PE order.
    std::vector<std::uint64_t> gather(std::uint64_t mine);

    // The rest concern how a job ends. By default they do nothing, as in a job of one.
    // False once the program has closed its descriptors. It must then never be destroyed.
    virtual bool is_reachable() const { return true; }
    // Tells the launcher whether this process may now end without harm to the others.
    virtual void set_finalized(bool /*finalized*/) {}
    // An init has succeeded, so the loss of a PE can no longer be returned as its error.
    virtual void set_started() {}
    // Has every PE on this host call the function given to on_flush, on the launcher's thread.
    virtual void request_flush() {}
    virtual void on_flush(void (* /*flushed*/)()) {}
    // Whether the launcher shows an abort's message; if not, we print it ourselves.
    virtual bool prints_aborts() const { return false; }
    virtual void abort(Ending /*ending*/, int /*status*/, const std::string& /*message*/) {}

protected:
    int my_pe_ = 0;
    int n_pes_ = 1;
    std::vector<int> host_pes_ = {0};

private:
    using Digest = FunctionRef<std::string(std::span<const std::string>)>;

    template <class T>
    static T unpack(std::string_view bytes) {
        if (bytes.size() != sizeof(T)) reject_release();
        return from_bytes<T>(bytes);
    }
    [[noreturn]] static void reject_release();
    std::vector<std::string> survey_bytes(std::string_view mine, Digest digest);
    std::string collect_reports(const std::string& name, const std::string& mine);

    std::vector<int> leaders_;
    std::vector<int> leader_of_;
    int surveys_ = 0;
};

// A variable's value, if that is a whole number.
std::optional<int> count_in(const char* variable);
// Whether a launcher that we know started this process. Connects to nothing.
bool was_launched();
// Whether it has only inherited a launcher's variables from a PE, which makes it a job of one.
bool started_by_a_pe();

// The process's one connection, made on first use: PMIx does not promise a second.
Launcher& launcher();
// Makes `job` the one that launcher() gives, until this is called again. Null undoes that.
void adopt(std::unique_ptr<Launcher> job);
// Ends the connection, if there is one. Launchers take an exit without this for a failure.
void disconnect();
// For a child of fork, which may make a connection of its own but must not touch its parent's.
void abandon_connection();

// Prints "isomer: PE n: <report>", once per job where the launcher allows, and ends the job.
[[noreturn]] void abort_job(std::string_view report, int status = 1,
                            Ending ending = Ending::mistake);

std::unique_ptr<Launcher> connect_pmix();
std::unique_ptr<Launcher> make_singleton();

}  // namespace isomer::bootstrap
