#include "base/error.hpp"
#include "bootstrap/launcher.hpp"

namespace isomer::bootstrap {

std::unique_ptr<Launcher> connect_pmix() {
    fail("a launcher started this program, but the library was built with -Dpmix=disabled");
}

}  // namespace isomer::bootstrap
