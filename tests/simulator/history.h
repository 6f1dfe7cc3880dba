#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "streams.h"

namespace danlu::test::simulator {

/// Repeated, this is a NaN in every floating-point type.
inline constexpr char kNanByte = '\xFF';

/// The bytes of its storage that a tensor covers: runs of equal length at strided offsets.
class Footprint {
public:
    explicit Footprint(const at::Tensor& tensor);

    [[nodiscard]] std::int64_t begin() const { return m_begin; }
    [[nodiscard]] std::int64_t end() const { return m_end; }
    [[nodiscard]] bool isOneRun() const { return m_repeats.empty(); }
    [[nodiscard]] bool overlaps(const Footprint& other) const;
    /// May answer no for a footprint with gaps.
    [[nodiscard]] bool covers(const Footprint& other) const;
    bool operator==(const Footprint&) const = default;

private:
    [[nodiscard]] std::vector<std::int64_t> runStarts() const;

    std::int64_t m_begin;
    std::int64_t m_runBytes;
    std::int64_t m_end = 0;
    std::vector<std::pair<std::int64_t, std::int64_t>> m_repeats;  ///< Strides in bytes, with their counts.
};

struct Access {
    Footprint bytes;
    bool writes = false;
    Work work;
};

/// The accesses to one allocation that later ones could still race with.
class History {
public:
    /// Throws if the access races with an earlier one.
    void add(const Access& access);
    [[nodiscard]] const std::vector<Access>& accesses() const { return m_accesses; }

private:
    std::vector<Access> m_accesses;
};

}  // namespace danlu::test::simulator
