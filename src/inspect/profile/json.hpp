#pragma once

#include <string>
#include <string_view>

namespace isomer::inspect::profile {

// A JSON string, with its quotes, that is also safe inside an HTML script element. Bytes that are
// not UTF-8 become replacement characters.
std::string json_string(std::string_view text);

}  // namespace isomer::inspect::profile
