// Two jobs of one test. "victim FOLDER" is a job of two PEs, of which PE 1 writes down its link's
// address and, as a control, the secret. "outsider FOLDER" connects with another secret, and sends
// a put that is otherwise right. "stranger FOLDER" connects with the right one, and sends puts with
// other secrets and last a right one. This program and the plug-ins are in that folder.
#include <filesystem>
#include <fstream>
#include <thread>

#include "bootstrap/fields.hpp"
#include "runtime/job.hpp"
#include "spml/net/wire.hpp"

decltype(isomer_mappings) isomer_mappings = {};

namespace isomer {
namespace {

using namespace spml;
using bootstrap::bytes_of;
namespace fs = std::filesystem;

struct Target {
    std::uint64_t secret;
    Location location;
};

constexpr int forged_packets = 4;  // The outsider's is the first.
std::atomic<bool> has_last_packet = false;
std::string first_address;

// Notes the first worker's address, and the stranger's last packet.
class Watched final : public Link, Receiver {
public:
    explicit Watched(std::unique_ptr<Link> link) : link_(std::move(link)) {}

    std::unique_ptr<Worker> open_worker(Receiver& receiver) override {
        receiver_ = &receiver;
        auto worker = link_->open_worker(*this);
        first_address = worker->address();
        return worker;
    }
    std::unique_ptr<Registration> register_memory(Bytes memory) override {
        auto registration = link_->register_memory(memory);
        if (!registration->key.empty()) fail("emulated RMA is on");
        return registration;
    }
    LinkTraits traits() const override { return link_->traits(); }
    std::string description() const override { return link_->description(); }

private:
    void receive(Bytes message) noexcept override {
        receiver_->receive(message);
        if (message[offsetof(net::PacketHeader, port)] == std::byte{forged_packets + 1})
            has_last_packet = true;
    }

    std::unique_ptr<Link> link_;
    Receiver* receiver_ = nullptr;
};

void wait_until(FunctionRef<bool()> done) {
    while (!done()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void be_victim(const fs::path& folder) {
    runtime::Job job(
        read_settings(), bootstrap::launcher(), SHMEM_THREAD_SINGLE,
        [](const Settings& settings, auto& launcher, auto... rest) {
            return std::make_unique<Watched>(net::open_link(settings, launcher, rest...));
        });
    static std::array<std::uint64_t, forged_packets + 1> words{};
    if (job.self.my_pe == 1) {
        const Target target = {job.roster.secret,
                               job.segments.locate(&words, 1).value_or(Location{})};
        std::ofstream(folder / "draft") << bytes_of(target) << first_address;
        std::ofstream(folder / "pid") << getpid();
        fs::rename(folder / "draft", folder / "target");
        wait_until([] { return has_last_packet.load(); });
        for (const std::uint64_t word : words) fmt::print("{} ", word);
        std::ifstream segments("/proc/sysvipc/shm");
        fmt::print("and {} System V segments\n",
                   std::count(std::istreambuf_iterator(segments), {}, '\n') - 1);
    }
    job.barrier_all();
    job.disconnect();
}

void send_puts(const fs::path& folder, bool is_outsider) {
    struct Deaf final : Receiver {
        void receive(Bytes /*message*/) noexcept override {}
    } deaf;
    std::ifstream file(folder / "target");
    const std::string text(std::istreambuf_iterator<char>(file), {});
    const auto target = bootstrap::from_bytes<Target>(text);
    const auto link = net::open_link_in(folder, read_settings().spml.value_or(Spml::ucx),
                                        {.n_pes = 2,
                                         .one_host = false,
                                         .device_atomics = false,
                                         .secret = target.secret + (is_outsider ? 1 : 0)});
    const auto worker = link->open_worker(deaf);
    const auto endpoint = worker->connect(text.substr(sizeof target));
    const std::string address = worker->address();
    std::uint8_t port = is_outsider ? 0 : 1;
    std::vector secrets = {target.secret};
    if (!is_outsider) secrets = {0, target.secret ^ 1, target.secret ^ 1UL << 63, target.secret};
    for (const std::uint64_t secret : secrets) {
        const Location word(target.location.segment(), target.location.offset() + 8UL * port++);
        const net::PacketHeader header = {
            0, port, 0, static_cast<std::uint16_t>(address.size()), 0, 0, secret};
        std::string packet = std::string(bytes_of(header)) + address;
        packet.append(bytes_of(net::record_of(net::RecordKind::put, word, 8)))
            .append(bytes_of(7UL));
        const MessageParts parts = {{{reinterpret_cast<std::byte*>(packet.data()), packet.size()}}};
        Pending pending;
        endpoint->send(parts, pending);
        wait_until([&] { return !worker->progress() && pending.count == 0; });
    }
    if (is_outsider) return;
    while (true) wait_until([&] { return worker->progress(); });  // Until the test ends it.
}

}  // namespace
}  // namespace isomer

int main(int /*argc*/, char** argv) try {
    const std::string_view role = argv[1];
    if (role == "victim") {
        isomer::be_victim(argv[2]);
        isomer::bootstrap::disconnect();
    } else {
        isomer::send_puts(argv[2], role == "outsider");
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
