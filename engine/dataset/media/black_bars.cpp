#include "dataset/media/black_bars.h"

#include <algorithm>
#include <cmath>

namespace danlu {
namespace {

/// The share of the lines that is a bar at each end. A dark sky has no twin, and a lit object no straight edge.
double barShare(const std::vector<double>& lines) {
    constexpr double kThinnest = 0.02;
    constexpr double kLitAtEdge = 0.5;
    const auto isLit = [](double share) { return share > 0; };
    const std::ptrdiff_t count = std::ssize(lines);
    const std::ptrdiff_t before = std::ranges::find_if(lines, isLit) - lines.begin();
    const std::ptrdiff_t after = std::ranges::find_if(lines.rbegin(), lines.rend(), isLit) - lines.rbegin();
    const std::ptrdiff_t thinner = std::min(before, after);
    const double share = static_cast<double>(thinner) / static_cast<double>(count);
    if (before + after + 4 > count || share < kThinnest || std::abs(before - after) > 1 + thinner / 4) return 0;
    // Scaling blurs the first lit line.
    return std::max(lines[before + 1], lines[count - after - 2]) >= kLitAtEdge ? share : 0;
}

}  // namespace

void BarFinder::add(const Frames& picture) {
    constexpr int kBrightestBlack = 20;
    std::vector<double> rows(picture.height);
    std::vector<double> columns(picture.width);
    const std::uint8_t* pixel = picture.rgb_THWC.data();
    for (double& row : rows) {
        for (double& column : columns) {
            if (std::max({pixel[0], pixel[1], pixel[2]}) > kBrightestBlack) {
                ++row;
                ++column;
            }
            pixel += 3;
        }
    }
    const auto merge = [](std::vector<double>& most, const std::vector<double>& counts) {
        const double fullest = std::max(1.0, std::ranges::max(counts));
        most.resize(counts.size());
        for (std::size_t index = 0; index < counts.size(); ++index)
            most[index] = std::max(most[index], counts[index] / fullest);
    };
    merge(m_rows, rows);
    merge(m_columns, columns);
}

bool BarFinder::mayHaveBars() const {
    return m_rows.front() + m_rows.back() == 0 || m_columns.front() + m_columns.back() == 0;
}

std::optional<Crop> BarFinder::within(int width, int height) const {
    const auto left = static_cast<int>(std::lround(barShare(m_columns) * width));
    const auto top = static_cast<int>(std::lround(barShare(m_rows) * height));
    // Black on all four sides is more often an object on a black ground.
    if ((left > 0) == (top > 0) || (left > 0 ? m_rows : m_columns).front() == 0) return std::nullopt;
    return Crop{left, top, width - 2 * left, height - 2 * top};
}

Crop BarFinder::tightened(const Crop& crop, int width, int height, int most) const {
    // Compression lights a few pixels of the lines next to the picture.
    constexpr double kLeastLit = 0.3;
    const auto narrow = [&](const std::vector<double>& lines, int side, int& start, int& length) {
        if (start == 0) return;
        const auto isDark = [&](int line) { return lines[line * lines.size() / side] < kLeastLit; };
        int end = start + length;
        for (int step = 0; step < most && end - start > 2; ++step) {
            if (isDark(start)) ++start;
            if (isDark(end - 1)) --end;
        }
        // Two lines share a colour sample, which lights the one of them that is still in the bar.
        start += start % 2;
        end -= end % 2;
        length = std::max(1, end - start);
    };
    Crop tight = crop;
    narrow(m_columns, width, tight.left, tight.width);
    narrow(m_rows, height, tight.top, tight.height);
    return tight;
}

}  // namespace danlu
