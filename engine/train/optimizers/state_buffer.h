#pragma once

#include "parallel/ranks/rank.h"

namespace danlu {

/// A flat piece of optimizer state, stored in fp32 or in 8 bits.
///
/// In 8 bits, each block of Segment::kAlignment values is kept as roots of their ratio to the block's largest, which
/// keeps small values apart. Blocks lie at the same places under every plan, so rounding does too.
class StateBuffer {
public:
    enum class Format : std::uint8_t { Fp32, Signed8, Positive8 };

    /// Zeros.
    StateBuffer(const Rank& rank, std::int64_t elements, Format format, bool offloaded);
    /// Shares the memory of an fp32 tensor.
    explicit StateBuffer(Tensor values) : m_data(std::move(values)) {}

    /// In fp32, where the state lives. After changing the result, pass it to store.
    [[nodiscard]] Tensor load() const;
    void store(const Tensor& values) const;

    [[nodiscard]] bool isEightBit() const { return m_format != Format::Fp32; }
    /// As they are stored.
    [[nodiscard]] const Tensor& data() const { return m_data; }
    [[nodiscard]] const Tensor& largestOfBlocks() const { return m_largest; }

private:
    Format m_format = Format::Fp32;
    Tensor m_data;
    Tensor m_largest;
};

}  // namespace danlu
