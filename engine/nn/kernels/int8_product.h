#pragma once

#include <cstdint>

namespace danlu::kernels {

/// left times the transpose of right, in RAM. LibTorch's own is many times slower than fp32 on a processor without
/// VNNI.
struct Int8Product {
    static constexpr std::int64_t kTileRows = 384;
    static constexpr std::int64_t kTileColumns = 512;

    /// [rows, depth] and [columns, depth], where the depth is even.
    const std::int8_t* left = nullptr;
    const std::int8_t* right = nullptr;
    /// Contiguous.
    std::int32_t* result = nullptr;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t depth = 0;
    std::int64_t leftStride = 0;
    std::int64_t rightStride = 0;
};

/// On LibTorch's threads, and with the widest vectors unless `lanes` is 4, 8 or 16.
void runOnCpu(const Int8Product& product, int lanes = 0);

/// Computes the result's tiles from `first` to before `end`, with the vectors of cpu_team.h.
template <int Width>
void multiplyTiles(const Int8Product& product, std::int64_t first, std::int64_t end);

}  // namespace danlu::kernels
