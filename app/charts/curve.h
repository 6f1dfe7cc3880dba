#pragma once

#include <deque>
#include <optional>
#include <vector>

namespace danlu {

/// A value over rising steps. Its outline takes about as long for a million steps as for ten thousand.
class Curve {
public:
    struct Point {
        int step = 0;
        double value = 0;  ///< NaN where it was not finite.
    };

    /// Replaces any points from this step on.
    void append(int step, double value);
    void dropAfter(int step);

    [[nodiscard]] const std::deque<Point>& points() const { return m_points; }
    [[nodiscard]] bool empty() const { return m_points.empty(); }
    /// The curve must not be empty.
    [[nodiscard]] const Point& nearest(double step) const;
    /// The points from just before `from` to just after `to`; if they are too many, each column's lowest and highest.
    [[nodiscard]] std::vector<Point> outline(double from, double to, int columns) const;

private:
    struct Extremes {
        std::optional<Point> lowest;
        std::optional<Point> highest;

        void include(const std::optional<Point>& point);
    };

    [[nodiscard]] std::size_t firstFrom(double step) const;
    [[nodiscard]] Extremes extremesOf(std::size_t begin, std::size_t end) const;

    // Deques, since a vector of this size would hold the window up each time that it grows.
    std::deque<Point> m_points;
    std::deque<Extremes> m_blocks;
};

}  // namespace danlu
