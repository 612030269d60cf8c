#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace isomer::inspect::check {

// The body of a report: one line for all the PEs of which the same is said.
class AlikePes {
public:
    void add(int pe, const std::string& text) {
        const auto [entry, is_new] = line_of_.try_emplace(text, lines_.size());
        if (is_new) lines_.push_back({text, {}});
        std::vector<int>& pes = lines_[entry->second].pes;
        pes.insert(std::ranges::upper_bound(pes, pe), pe);
    }

    std::string lines() const {
        std::string all;
        for (const Line& line : lines_) all += "\n  " + format_pes(line.pes) + ": " + line.text;
        return all;
    }

private:
    struct Line {
        std::string text;
        std::vector<int> pes;
    };

    std::vector<Line> lines_;
    std::map<std::string, std::size_t> line_of_;
};

}  // namespace isomer::inspect::check
