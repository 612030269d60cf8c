// For -Dunit_tests_only.
#include "base/error.hpp"
#include "bootstrap/launcher.hpp"

namespace isomer::bootstrap {

std::unique_ptr<Launcher> connect_pmix() {
    fail("this build has no PMIx, so it cannot join a launcher's job");
}

}  // namespace isomer::bootstrap
