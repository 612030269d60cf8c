#include "inspect/profile/json.hpp"

#include <nlohmann/json.hpp>

namespace isomer::inspect::profile {

std::string json_string(std::string_view text) {
    using nlohmann::json;
    std::string literal;
    for (const char byte : json(text).dump(-1, ' ', false, json::error_handler_t::replace)) {
        literal += byte == '<' ? "\\u003c" : std::string_view(&byte, 1);
    }
    return literal;
}

}  // namespace isomer::inspect::profile
