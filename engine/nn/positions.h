#pragma once

#include "nn/unit.h"

namespace danlu {

/// Cosines, then sines, of each value at `width / 2` frequencies.
Tensor sinusoids(const Tensor& values_B, std::int64_t width);

/// RoPE's turns for every cell of a grid, with `widths[axis]` channels of a head given to each axis. The last
/// dimension holds cosine and sine; angles are computed in fp64.
Tensor rotaryTable(const Shape& grid, const Shape& widths, double base, at::Device device);

/// The same for tokens at any positions, [B, N, axes]: a table of shape [B, N, 1, D / 2, 2].
Tensor rotaryTableAt(const Tensor& positions_BNA, const Shape& widths, double base);
/// Whether these are even widths of so many axes, which add up to a head.
bool splitsHead(const Shape& widths, std::size_t axes, std::int64_t headWidth);
/// A table for so many `tokens`, of which those after the given ones are a caption's, and are not turned.
Tensor withUnturnedText(const Tensor& table, std::int64_t tokens);

/// Turns adjacent pairs of channels by a table of shape [1, N, 1, D / 2, 2].
Tensor rotate(const Tensor& x_BNHD, const Tensor& table);

}  // namespace danlu
