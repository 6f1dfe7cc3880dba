#include "app/charts/curve.h"

#include <algorithm>
#include <cmath>

namespace danlu {
namespace {

constexpr std::size_t kBlock = 32;

}  // namespace

void Curve::Extremes::include(const std::optional<Point>& point) {
    if (!point || std::isnan(point->value)) return;
    if (!lowest || point->value < lowest->value) lowest = point;
    if (!highest || point->value > highest->value) highest = point;
}

void Curve::append(int step, double value) {
    dropAfter(step - 1);
    m_points.push_back({step, value});
    if (m_points.size() % kBlock == 0) m_blocks.push_back(extremesOf(m_points.size() - kBlock, m_points.size()));
}

void Curve::dropAfter(int step) {
    if (empty() || m_points.back().step <= step) return;
    m_points.resize(firstFrom(step + 1.0));
    m_blocks.resize(m_points.size() / kBlock);
}

std::size_t Curve::firstFrom(double step) const {
    return std::ranges::lower_bound(m_points, step, {}, &Point::step) - m_points.begin();
}

const Curve::Point& Curve::nearest(double step) const {
    const std::size_t after = std::min(firstFrom(step), m_points.size() - 1);
    const bool beforeIsNearer = after > 0 && step - m_points[after - 1].step < m_points[after].step - step;
    return m_points[beforeIsNearer ? after - 1 : after];
}

Curve::Extremes Curve::extremesOf(std::size_t begin, std::size_t end) const {
    Extremes found;
    while (begin < end) {
        if (begin % kBlock == 0 && begin + kBlock <= end && begin / kBlock < m_blocks.size()) {
            found.include(m_blocks[begin / kBlock].lowest);
            found.include(m_blocks[begin / kBlock].highest);
            begin += kBlock;
        } else {
            found.include(m_points[begin++]);
        }
    }
    return found;
}

std::vector<Curve::Point> Curve::outline(double from, double to, int columns) const {
    const std::size_t begin = std::max<std::size_t>(firstFrom(from), 1) - 1;
    const std::size_t end = std::min(firstFrom(to) + 1, m_points.size());
    std::size_t stride = ((end - begin) / std::max(columns, 1)) + 1;
    if (stride <= 2)
        return {m_points.begin() + static_cast<std::ptrdiff_t>(begin),
                m_points.begin() + static_cast<std::ptrdiff_t>(end)};
    if (stride > kBlock) stride += kBlock - (stride % kBlock);
    std::vector<Point> points;
    for (std::size_t at = begin - (begin % stride); at < end; at += stride) {
        const auto [lowest, highest] = extremesOf(std::max(at, begin), std::min(at + stride, end));
        if (!lowest) continue;
        points.push_back(lowest->step < highest->step ? *lowest : *highest);
        if (lowest->step != highest->step) points.push_back(lowest->step < highest->step ? *highest : *lowest);
    }
    return points;
}

}  // namespace danlu
