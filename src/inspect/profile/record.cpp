#include "inspect/profile/record.hpp"

namespace isomer::inspect::profile {
namespace {

// The one list of fields, for both directions.
template <class Archive, class AnyRecord>
void transfer_fields(Archive& archive, AnyRecord& record) {
    const auto sequence = [&](auto& values) {
        archive.length(values);
        archive.bytes(values.data(), values.size() * sizeof values[0]);
    };
    archive.bytes(&record.facts, sizeof record.facts);
    sequence(record.host);
    archive.length(record.sites);
    for (auto& site : record.sites) {
        sequence(site.routine);
        sequence(site.place);
        sequence(site.function);
        archive.bytes(&site.totals, sizeof site.totals);
        archive.length(site.callers);
        for (auto& caller : site.callers) sequence(caller);
    }
    archive.length(record.phases);
    for (auto& phase : record.phases) {
        sequence(phase.name);
        archive.bytes(&phase.run, sizeof phase.run);
        archive.bytes(&phase.totals, sizeof phase.totals);
    }
    sequence(record.phase_events);
    sequence(record.traffic);
    sequence(record.events);
}

struct Writer {
    std::string output;

    void bytes(const void* start, std::size_t size) {
        output += std::string_view(static_cast<const char*>(start), size);
    }
    void length(const auto& values) {
        const std::size_t size = values.size();
        bytes(&size, sizeof size);
    }
};

struct Reader {
    std::string_view input;

    void bytes(void* start, std::size_t size) {
        input.remove_prefix(input.copy(static_cast<char*>(start), size));
    }
    void length(auto& values) {
        std::size_t size = 0;
        bytes(&size, sizeof size);
        values.resize(size);
    }
};

}  // namespace

std::string Record::serialized() const {
    Writer writer;
    transfer_fields(writer, *this);
    return std::move(writer.output);
}

Record Record::unpack(std::string_view bytes) {
    Record record;
    Reader reader = {bytes};
    transfer_fields(reader, record);
    return record;
}

}  // namespace isomer::inspect::profile
