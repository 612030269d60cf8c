#pragma once

#include <string_view>

namespace isomer::spml::ucx {

// Has the library that holds `inside` call `replacement` wherever it calls another's function
// `name`. Unlike an exported symbol, this affects no other library, and works whoever loaded it
// first. False if it has no such call.
bool redirect_import(const void* inside, std::string_view name, void* replacement);

}  // namespace isomer::spml::ucx
