#include "app/charts/curve_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace danlu {
namespace {

std::string heading(QString name) {
    name = name.simplified();
    if (!name.isEmpty() && QStringLiteral("=+-@").contains(name.front())) name.prepend('\'');
    return '"' + name.replace("\"", "\"\"").toStdString() + '"';
}

std::string shortest(double value) {
    std::array<char, 32> digits{};
    return std::isnan(value) ? "" : std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

}  // namespace

std::string curvesAsCsv(const QList<std::pair<QString, const Curve*>>& curves) {
    // Without the byte-order mark, Excel garbles Chinese headings.
    std::string table = "\xEF\xBB\xBFstep";
    using Place = std::deque<Curve::Point>::const_iterator;
    std::vector<std::pair<Place, Place>> unread;
    for (const auto& [name, curve] : curves) {
        table += ',' + heading(name);
        unread.emplace_back(curve->points().begin(), curve->points().end());
    }
    constexpr int kNone = std::numeric_limits<int>::max();
    while (true) {
        int step = kNone;
        for (const auto& [next, end] : unread) step = std::min(step, next == end ? kNone : next->step);
        if (step == kNone) return table + '\n';
        table += '\n' + std::to_string(step);
        for (auto& [next, end] : unread)
            table += ',' + (next != end && next->step == step ? shortest(next++->value) : "");
    }
}

}  // namespace danlu
