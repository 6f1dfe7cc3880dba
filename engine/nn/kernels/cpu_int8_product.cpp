// Compiled once for each instruction set, under the same rules as cpu_team.cpp. Values are widened to 16 bits, where
// one instruction multiplies twice as many as it would floats. The instruction for bytes would saturate.

#include <immintrin.h>

#include "nn/kernels/int8_product.h"

namespace danlu::kernels {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array's functions would be shared with other sources.
constexpr int kLanes = DANLU_LANES;
using Ints [[gnu::vector_size(4 * kLanes)]] = std::int32_t;

/// The sums of so many rows and columns stay in registers.
constexpr int kRows = 6;
constexpr int kColumns = 2 * kLanes;
/// So deep a panel of `right` stays in the nearest cache.
constexpr int kDepth = 12288 / kColumns;

std::int64_t least(std::int64_t one, std::int64_t other) {
    return one < other ? one : other;
}

/// Each lane holds two 16-bit numbers, and gets the sum of their products.
Ints pairProducts(Ints x, Ints y) {
#if DANLU_LANES == 16
    return __builtin_bit_cast(Ints, _mm512_madd_epi16(__builtin_bit_cast(__m512i, x), __builtin_bit_cast(__m512i, y)));
#elif DANLU_LANES == 8
    return __builtin_bit_cast(Ints, _mm256_madd_epi16(__builtin_bit_cast(__m256i, x), __builtin_bit_cast(__m256i, y)));
#else
    return __builtin_bit_cast(Ints, _mm_madd_epi16(__builtin_bit_cast(__m128i, x), __builtin_bit_cast(__m128i, y)));
#endif
}

/// Part of a row, widened.
struct WideRow {
    std::int16_t values[kDepth];

    /// Zeros if `from` is null.
    void fill(const std::int8_t* __restrict from, std::int64_t depth) {
        for (std::int64_t i = 0; i < depth; ++i)
            values[i] = from == nullptr ? 0 : from[i];  // NOLINT(bugprone-signed-char-misuse)
    }

    [[nodiscard]] std::int32_t pair(std::int64_t index) const {
        std::int32_t both = 0;
        __builtin_memcpy(&both, &values[2 * index], sizeof(both));
        return both;
    }
};

struct Panel {
    Ints pairs[kDepth / 2][2];
};

struct Sums {
    Ints rows[kRows][2];
};

[[gnu::noinline]] void multiply(const WideRow* left, const Panel& right, std::int64_t pairs, Sums& result) {
    Ints sums[kRows][2] = {};
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
#pragma GCC unroll 6
        for (int row = 0; row < kRows; ++row) {
            const Ints factor = Ints{} + left[row].pair(pair);
            sums[row][0] += pairProducts(factor, right.pairs[pair][0]);
            sums[row][1] += pairProducts(factor, right.pairs[pair][1]);
        }
    }
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
        result.rows[row][0] = sums[row][0];
        result.rows[row][1] = sums[row][1];
    }
}

/// The part of the product that one tile gets from one stretch of the depth.
class Stretch {
public:
    Stretch(const Int8Product& product, std::int64_t firstRow, std::int64_t start)
        : m_product(&product),
          m_firstRow(firstRow),
          m_rows(least(Int8Product::kTileRows, product.rows - firstRow)),
          m_start(start),
          m_depth(least(kDepth, product.depth - start)) {
        for (std::int64_t row = 0; row < (m_rows + kRows - 1) / kRows * kRows; ++row)
            m_left[row].fill(row < m_rows ? product.left + (firstRow + row) * product.leftStride + start : nullptr,
                             m_depth);
    }

    void addTo(std::int64_t firstColumn) {
        const std::int64_t columns = least(kColumns, m_product->columns - firstColumn);
        for (int column = 0; column < kColumns; ++column) {
            WideRow wide;
            wide.fill(column < columns ? m_product->right + (firstColumn + column) * m_product->rightStride + m_start
                                       : nullptr,
                      m_depth);
            for (std::int64_t pair = 0; pair < m_depth / 2; ++pair) {
                const std::int32_t both = wide.pair(pair);
                __builtin_memcpy(reinterpret_cast<char*>(m_right.pairs[pair]) + sizeof(both) * column, &both,
                                 sizeof(both));
            }
        }
        for (std::int64_t row = 0; row < m_rows; row += kRows) {
            std::int32_t* const corner = m_product->result + (m_firstRow + row) * m_product->columns + firstColumn;
            const std::int64_t rows = least(kRows, m_rows - row);
            for (int i = 0; i < rows; ++i) __builtin_prefetch(corner + i * m_product->columns, 1);
            Sums sums;
            multiply(&m_left[row], m_right, m_depth / 2, sums);
            for (int i = 0; i < rows; ++i) {
                std::int32_t* const to = corner + i * m_product->columns;
                std::int32_t terms[kColumns];
                __builtin_memcpy(terms, sums.rows[i], sizeof(terms));
                for (int column = 0; column < columns; ++column)
                    to[column] = terms[column] + (m_start > 0 ? to[column] : 0);
            }
        }
    }

private:
    const Int8Product* m_product;
    std::int64_t m_firstRow;
    std::int64_t m_rows;
    std::int64_t m_start;
    std::int64_t m_depth;
    WideRow m_left[Int8Product::kTileRows];
    Panel m_right;
};
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace

template <>
void multiplyTiles<kLanes>(const Int8Product& product, std::int64_t first, std::int64_t end) {
    const std::int64_t across = (product.columns - 1) / Int8Product::kTileColumns + 1;
    for (std::int64_t tile = first; tile < end; ++tile) {
        const std::int64_t firstColumn = tile % across * Int8Product::kTileColumns;
        const std::int64_t endColumn = least(firstColumn + Int8Product::kTileColumns, product.columns);
        for (std::int64_t start = 0; start < product.depth; start += kDepth) {
            Stretch stretch(product, tile / across * Int8Product::kTileRows, start);
            for (std::int64_t column = firstColumn; column < endColumn; column += kColumns) stretch.addTo(column);
        }
    }
}

}  // namespace danlu::kernels
