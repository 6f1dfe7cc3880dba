#pragma once

// GGUF's quantised types. A row is a run of blocks, each with small integers and what scales them. The fused kernels
// read them through this file too, so NVRTC compiles it, and it includes nothing.

namespace danlu::gguf {

// NOLINTBEGIN(readability-identifier-naming): GGUF's own names and numbers.
enum class Type : unsigned char {
    Q4_0 = 2,
    Q4_1 = 3,
    Q5_0 = 6,
    Q5_1 = 7,
    Q8_0 = 8,
    Q2_K = 10,
    Q3_K = 11,
    Q4_K = 12,
    Q5_K = 13,
    Q6_K = 14
};
// NOLINTEND(readability-identifier-naming)

struct BlockSize {
    int values = 0;
    int bytes = 0;
};

/// Zeros for a number that is none of these types.
constexpr BlockSize blockSizeOf(Type type) {
    switch (type) {
        case Type::Q4_0:
            return {32, 18};
        case Type::Q4_1:
            return {32, 20};
        case Type::Q5_0:
            return {32, 22};
        case Type::Q5_1:
            return {32, 24};
        case Type::Q8_0:
            return {32, 34};
        case Type::Q2_K:
            return {256, 84};
        case Type::Q3_K:
            return {256, 110};
        case Type::Q4_K:
            return {256, 144};
        case Type::Q5_K:
            return {256, 176};
        case Type::Q6_K:
            return {256, 210};
    }
    return {};
}

struct Four {
    float a, b, c, d;
};

/// Reads four adjacent values at a time, as the four bytes of a word. `Numbers` has fromFp16(bits).
template <class Numbers>
class Block {
public:
    /// `column` is a multiple of 4.
    static Four valuesAt(Type type, const unsigned char* row, unsigned column) {
        const BlockSize size = blockSizeOf(type);
        const unsigned index = size.values == 32 ? column / 32 : column / 256;
        return Block(row + index * size.bytes).values(type, column - index * size.values);
    }

private:
    explicit Block(const unsigned char* bytes) : m_bytes(bytes) {}

    [[nodiscard]] Four values(Type type, unsigned i) const {
        switch (type) {
            case Type::Q4_0:
                return scaled(nibbles(2, 16, i), 8, half(0), 0);
            case Type::Q4_1:
                return scaled(nibbles(4, 16, i), 0, half(0), half(2));
            case Type::Q5_0:
                return scaled(nibbles(6, 16, i) | adjacentBits(2, i) << 4, 16, half(0), 0);
            case Type::Q5_1:
                return scaled(nibbles(8, 16, i) | adjacentBits(4, i) << 4, 0, half(0), half(2));
            case Type::Q8_0:
                return scaled(word(2 + i) ^ 0x80808080, 128, half(0), 0);
            case Type::Q2_K:
                return scaled(pairs(16, i), 0, half(80) * (byte(i / 16) & 15), -half(82) * (byte(i / 16) >> 4));
            case Type::Q3_K:
                return scaled(pairs(32, i) | bits(0, i) << 2, 4, half(108) * sixBitScale(i / 16), 0);
            case Type::Q4_K:
                return withScaleAndMinimum(nibbles(16, 32, i), i / 32);
            case Type::Q5_K:
                return withScaleAndMinimum(nibbles(48, 32, i) | bits(16, i) << 4, i / 32);
            case Type::Q6_K:
                break;
        }
        return scaled(nibbles(0, 64, i) | pairs(128, i) << 4, 32,
                      half(208) * static_cast<signed char>(byte(192 + i / 16)), 0);
    }

    /// Of Q3_K: the low four bits lie in 8 bytes, and the high two in 4 more.
    [[nodiscard]] int sixBitScale(unsigned j) const {
        const unsigned low = byte(96 + j % 8) >> (j / 8 * 4) & 15;
        const unsigned high = byte(104 + j % 4) >> (j / 4 * 2) & 3;
        return static_cast<int>(low | high << 4) - 32;
    }

    /// Q4_K and Q5_K pack eight scales and eight minimums of six bits each into 12 bytes.
    [[nodiscard]] Four withScaleAndMinimum(unsigned codes, unsigned j) const {
        const unsigned scale = j < 4 ? byte(4 + j) & 63 : (byte(8 + j) & 15) | (byte(j) >> 6) << 4;
        const unsigned minimum = j < 4 ? byte(8 + j) & 63 : byte(8 + j) >> 4 | (byte(4 + j) >> 6) << 4;
        return scaled(codes, 0, half(0) * scale, -half(2) * minimum);
    }

    static Four scaled(unsigned codes, int zero, float scale, float offset) {
        const auto one = [&](int shift) { return scale * (static_cast<int>(codes >> shift & 0xff) - zero) + offset; };
        return {one(0), one(8), one(16), one(24)};
    }

    /// Each run of bytes holds a run of values in its low halves, and the next in its high ones.
    [[nodiscard]] unsigned nibbles(unsigned start, unsigned run, unsigned i) const {
        return word(start + i / (2 * run) * run + i % run) >> (i / run % 2 * 4) & 0x0f0f0f0f;
    }
    /// The same with two bits, and with one, in runs of 32 bytes.
    [[nodiscard]] unsigned pairs(unsigned start, unsigned i) const {
        return word(start + i / 128 * 32 + i % 32) >> (i / 32 % 4 * 2) & 0x03030303;
    }
    [[nodiscard]] unsigned bits(unsigned start, unsigned i) const {
        return word(start + i % 32) >> (i / 32) & 0x01010101;
    }
    /// The product moves each of four adjacent bits into a byte of its own.
    [[nodiscard]] unsigned adjacentBits(unsigned start, unsigned i) const {
        return (byte(start + i / 8) >> (i % 8) & 15) * 0x00204081 & 0x01010101;
    }

    [[nodiscard]] unsigned byte(unsigned at) const { return m_bytes[at]; }
    [[nodiscard]] unsigned word(unsigned at) const {
        return byte(at) | byte(at + 1) << 8 | byte(at + 2) << 16 | byte(at + 3) << 24;
    }
    [[nodiscard]] float half(unsigned at) const {
        return Numbers::fromFp16(static_cast<unsigned short>(byte(at) | byte(at + 1) << 8));
    }

    const unsigned char* m_bytes;
};

}  // namespace danlu::gguf
