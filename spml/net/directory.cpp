#include "spml/net/directory.hpp"

#include "spml/net/wire.hpp"

namespace isomer::spml::net {
namespace {

// An entry is a run of fields, each after its length.
void append_field(std::string& entry, const std::string& field) {
    const auto size = static_cast<std::uint32_t>(field.size());
    entry.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

}  // namespace

void Directory::publish(const std::string& my_address) {
    std::string entry;
    append_field(entry, my_address);
    keys_.resize(segments_.all().size());
    for (const auto& segment : segments_.all()) {
        std::string& key = keys_[segment->number];
        if ((segment->allocator || key.empty()) && segment->size() > 0 && segment->is_writable()) {
            key = link_.register_segment({segment->start, segment->size()});
        }
        append_field(entry, key);
    }

    std::string name = launcher_.exchange(entry);
    const std::lock_guard lock(name_mutex_);
    name_ = std::move(name);
    ++generation_;
}

std::string Directory::field_of(int pe, unsigned index) {
    std::unique_lock lock(name_mutex_);
    const std::string name = name_;
    lock.unlock();

    const std::string entry = launcher_.fetch(pe, name);
    Reader fields(std::as_bytes(std::span(entry)));
    Bytes field;
    for (unsigned i = 0; i <= index; ++i) field = fields.take(fields.read<std::uint32_t>());
    return {reinterpret_cast<const char*>(field.data()), field.size()};
}

}  // namespace isomer::spml::net
