#include "history.h"

#include <algorithm>

namespace danlu::test::simulator {

Footprint::Footprint(const at::Tensor& tensor)
    : m_begin(tensor.storage_offset() * tensor.element_size()), m_runBytes(tensor.element_size()) {
    std::vector<std::pair<std::int64_t, std::int64_t>> dimensions;
    for (std::int64_t dimension = 0; dimension < tensor.dim(); ++dimension) {
        dimensions.emplace_back(tensor.stride(dimension) * tensor.element_size(), tensor.size(dimension));
    }
    std::ranges::sort(dimensions);
    for (const auto& [stride, count] : dimensions) {
        if (count <= 1) continue;
        if (stride <= m_runBytes) {
            m_runBytes += stride * (count - 1);
        } else {
            m_repeats.emplace_back(stride, count);
        }
    }
    m_end = m_begin + m_runBytes;
    for (const auto& [stride, count] : m_repeats) m_end += stride * (count - 1);
}

std::vector<std::int64_t> Footprint::runStarts() const {
    std::vector<std::int64_t> starts{m_begin};
    for (const auto& [stride, count] : m_repeats) {
        const std::int64_t inner = std::ssize(starts);
        for (std::int64_t i = inner; i < inner * count; ++i) starts.push_back(starts[i - inner] + stride);
    }
    std::ranges::sort(starts);
    return starts;
}

bool Footprint::overlaps(const Footprint& other) const {
    if (m_end <= other.m_begin || other.m_end <= m_begin) return false;
    const std::vector<std::int64_t> theirs = other.runStarts();
    return std::ranges::any_of(runStarts(), [&](std::int64_t start) {
        const auto firstEndingLater = std::ranges::upper_bound(theirs, start - other.m_runBytes);
        return firstEndingLater != theirs.end() && *firstEndingLater < start + m_runBytes;
    });
}

bool Footprint::covers(const Footprint& other) const {
    return isOneRun() ? m_begin <= other.m_begin && other.m_end <= m_end : *this == other;
}

void History::add(const Access& access) {
    const Streams& streams = Streams::instance();
    const c10::Stream stream = access.work.stream;
    for (const Access& earlier : m_accesses) {
        if (earlier.work.stream == stream || !(earlier.writes || access.writes)) continue;
        TORCH_CHECK(streams.precedes(earlier.work, stream) || !earlier.bytes.overlaps(access.bytes),
                    "Missing stream wait: ", access.work.name, " on ", stream, access.writes ? " writes" : " reads",
                    " bytes ", access.bytes.begin(), " to ", access.bytes.end(), " of a buffer that ",
                    earlier.work.name, " on ", earlier.work.stream, " may still be ",
                    earlier.writes ? "writing" : "reading");
    }
    // Whatever would race with one of these also races with the new access.
    std::erase_if(m_accesses, [&](const Access& earlier) {
        const bool replaced = access.writes || (!earlier.writes && earlier.work.stream == stream);
        return replaced && access.bytes.covers(earlier.bytes);
    });
    m_accesses.push_back(access);
}

}  // namespace danlu::test::simulator
