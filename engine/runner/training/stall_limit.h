#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <span>

#include "dataset/buckets/bucket.h"

namespace danlu {

/// How long the ranks may be silent before one of them is taken to have stalled.
class StallLimit {
public:
    /// For work whose duration is not known: loading, encoding, previews, saving.
    static constexpr std::chrono::seconds kUnknownWork{1800};

    [[nodiscard]] std::chrono::seconds forStep(std::span<const Bucket> batch) const {
        // Steps on images say nothing about the first step on clips.
        const std::chrono::seconds least = pixelsOf(batch) > m_mostPixels ? kUnknownWork : kShortest;
        return std::max(least, std::chrono::seconds(std::lround(kSteps * m_slowestSeconds)));
    }

    void record(std::span<const Bucket> batch, double seconds) {
        m_mostPixels = std::max(m_mostPixels, pixelsOf(batch));
        m_slowestSeconds = std::max(m_slowestSeconds, seconds);
    }

private:
    static constexpr std::chrono::seconds kShortest{120};
    static constexpr double kSteps = 10;

    static std::int64_t pixelsOf(std::span<const Bucket> batch) {
        std::int64_t pixels = 0;
        for (const Bucket& bucket : batch) pixels += bucket.cost();
        return pixels;
    }

    std::int64_t m_mostPixels = 0;
    double m_slowestSeconds = 0;
};

}  // namespace danlu
