#include "spml/net/devices.hpp"

#include <unistd.h>

#include <fstream>

#include "catch.hpp"

namespace {

// A made-up /sys.
class Cards {
public:
    Cards() { create_directories(root_ / "sys/class"); }
    Cards(const Cards&) = delete;
    Cards& operator=(const Cards&) = delete;
    ~Cards() {
        std::error_code ignored;
        remove_all(root_, ignored);
    }

    void add(const char* name, const std::string& driver, const char* state = "4: ACTIVE") const {
        const auto card = root_ / "sys/class/infiniband" / name;
        create_directories(card / "ports/1");
        create_directories(card / "device");
        create_symlink("../../bus/pci/drivers/" + driver, card / "device/driver");
        std::ofstream(card / "ports/1/state") << state << '\n';
    }
    void add_slingshot() const { create_directories(root_ / "sys/class/cxi/cxi0"); }

    std::string choice() const {
        const auto card = isomer::spml::net::find_fast_card(root_);
        if (!card) return "none";
        return card->name + (card->link == isomer::Spml::ucx ? " by UCX" : " by libfabric");
    }

private:
    std::filesystem::path root_ =
        std::filesystem::temp_directory_path() / ("isomer-cards-" + std::to_string(getpid()));
};

}  // namespace

TEST_CASE_METHOD(Cards, "the link follows the cards that are up") {
    CHECK(choice() == "none");
    add("hfi1_0", "hfi1", "1: DOWN");
    CHECK(choice() == "none");
    add("mlx5_0", "mlx5_core");
    CHECK(choice() == "mlx5_0 by UCX");
    SECTION("EFA") {
        add("rdmap0s6", "efa");
        CHECK(choice() == "rdmap0s6 by libfabric");
    }
    SECTION("Omni-Path") {
        add("hfi1_1", "hfi1");
        CHECK(choice() == "hfi1_1 by libfabric");
    }
    SECTION("Slingshot") {
        add_slingshot();
        CHECK(choice() == "cxi0 by libfabric");
    }
}
