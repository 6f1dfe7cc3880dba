// Compiled once for each instruction set, with DANLU_LANES set to match. It calls no inline function that another
// source has too, because the linker might then keep a copy that the processor cannot run.

#include "nn/kernels/cpu_team.h"

#include <cstddef>
#include <cstdint>
#include <numbers>
#include <utility>

#include "nn/kernels/arithmetic.h"

namespace danlu::kernels {
namespace {

constexpr int kLanes = DANLU_LANES;
using Floats [[gnu::vector_size(4 * kLanes)]] = float;
using Ints [[gnu::vector_size(4 * kLanes)]] = std::int32_t;
using Words [[gnu::vector_size(4 * kLanes)]] = std::uint32_t;
using HalfWords [[gnu::vector_size(2 * kLanes)]] = std::uint16_t;
using Bytes [[gnu::vector_size(kLanes)]] = std::uint8_t;
using AllBytes [[gnu::vector_size(4 * kLanes)]] = std::uint8_t;
using SignedBytes [[gnu::vector_size(kLanes)]] = std::int8_t;

Words bitsOf(Floats x) {
    return __builtin_bit_cast(Words, x);
}

Floats floatsOf(Words bits) {
    return __builtin_bit_cast(Floats, bits);
}

constexpr std::uint32_t kSignBit = 0x80000000;
constexpr std::uint32_t kInfinityBits = 0x7f800000;

Words toBf16(Floats x) {
    const Words bits = bitsOf(x);
    const Words nearestEven = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    return (bits & ~kSignBit) > kInfinityBits ? Words{} + 0x7fc0 : nearestEven;
}

Floats widenedFp16(Words half) {
    // The product corrects the exponent's bias, and normalises what was subnormal.
    const Words magnitude = bitsOf(floatsOf((half & 0x7fff) << 13) * 0x1p112F);
    return floatsOf(((half & 0x7c00) == 0x7c00 ? magnitude | kInfinityBits : magnitude) | ((half & 0x8000) << 16));
}

Words toFp16(Floats x) {
    const Words magnitude = bitsOf(x) & ~kSignBit;
    // Adding a half rounds to a multiple of 2^-24, which is the step between subnormals.
    const Words subnormal = bitsOf(floatsOf(magnitude) + 0.5F) - bitsOf(Floats{} + 0.5F);
    const Words normal = (magnitude - (112U << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    const Words finite = floatsOf(magnitude) < 0x1p-14F ? subnormal : normal;
    const Words beyond = magnitude > kInfinityBits ? Words{} + 0x7e00 : Words{} + 0x7c00;
    return (floatsOf(magnitude) < 0x1p16F ? finite : beyond) | ((bitsOf(x) & kSignBit) >> 16);
}

/// For magnitudes up to 448.
Words toFp8(Floats x) {
    const Words magnitude = bitsOf(x) & ~kSignBit;
    // Adding 2^14 rounds to a multiple of 2^-9, which is the step between subnormals.
    const Words subnormal = bitsOf(floatsOf(magnitude) + 0x1p14F) - bitsOf(Floats{} + 0x1p14F);
    const Words normal = (magnitude - (120U << 23) + 0x7ffff + ((magnitude >> 20) & 1)) >> 20;
    return (floatsOf(magnitude) < 0x1p-6F ? subnormal : normal) | ((bitsOf(x) & kSignBit) >> 24);
}

template <class Sequence = std::make_integer_sequence<int, kLanes>>
struct LaneOrder;

template <int... Lane>
struct LaneOrder<std::integer_sequence<int, Lane...>> {
    static Ints numbers() { return Ints{Lane...}; }
    static Floats firsts(Floats x) { return __builtin_shufflevector(x, x, (Lane & ~1)...); }
    static Floats seconds(Floats x) { return __builtin_shufflevector(x, x, (Lane | 1)...); }
    template <int Distance>
    static Floats across(Floats x) {
        return __builtin_shufflevector(x, x, (Lane ^ Distance)...);
    }
    /// As one shuffle, since compilers make a conversion to bytes of single moves.
    static Bytes lowBytes(Words x) {
        const auto bytes = __builtin_bit_cast(AllBytes, x);
        return __builtin_shufflevector(bytes, bytes, (4 * Lane)...);
    }
    static Floats quarterTurn(Floats x) {
        return __builtin_shufflevector(x, x, (Lane ^ 1)...) * Floats{(Lane % 2 == 0 ? -1.0F : 1.0F)...};
    }
};

/// With `OnlyFp32`, the loops do not ask for each operand's type.
template <bool OnlyFp32>
class CpuTeam : public LaneOrder<> {
public:
    using Lanes = Floats;
    static constexpr int kPartWidth = kLanes;

    CpuTeam(int width, int period) : m_width(width), m_period(period) {}

    template <class Work>
    void each(const Work& work) const {
        for (int start = 0; start < m_width; start += m_period) {
            int column = 0;
            for (; column + kLanes <= m_period; column += kLanes) work(Columns{start + column, column, kLanes});
            if (column < m_period) work(Columns{start + column, column, m_period - column});
        }
    }

    template <class Term>
    [[nodiscard]] float mean(const Term& term) const {
        // Two sums take turns, since each addition must wait for the one before it.
        Floats sums{};
        Floats others{};
        each([&](Columns at) {
            const Floats x = term(at);
            const Floats next = others + (at.count == kLanes ? x : numbers() < at.count ? x : Floats{});
            others = sums;
            sums = next;
        });
        sums += others;
        float total = 0;
        for (int lane = 0; lane < kLanes; ++lane) total += sums[lane];
        return total / static_cast<float>(m_width);
    }

    template <class Work>
    void eachSpan(const Work& work) const {
        for (int start = 0; start < m_width; start += kSpan) work(start);
    }

    [[nodiscard]] Columns partOf(int start, int part) const {
        const int first = start + part * kLanes;
        return {first, first, m_width - first < kLanes ? m_width - first : kLanes};
    }

    /// As integers, magnitudes are in order, with NaN above them all.
    static Floats larger(Floats magnitudes, Floats x) {
        const auto own = __builtin_bit_cast(Ints, magnitudes);
        const auto other = __builtin_bit_cast(Ints, bitsOf(x) & ~kSignBit);
        return __builtin_bit_cast(Floats, own > other ? own : other);
    }

    [[nodiscard]] float largest(Floats magnitudes) const {
        Floats result{};
        for (int lane = 0; lane < kLanes; ++lane) result = larger(result, Floats{} + magnitudes[lane]);
        return result[0];
    }

    template <class Four>
    static Floats fromFours(Columns at, const Four& four) {
        Floats x{};
        for (int lane = 0; lane < kLanes && lane < at.count; lane += 4) {
            const gguf::Four values = four(at.first + lane);
            x[lane] = values.a;
            x[lane + 1] = values.b;
            x[lane + 2] = values.c;
            x[lane + 3] = values.d;
        }
        return x;
    }

    static float fromFp16(unsigned short bits) { return widenedFp16(Words{} + bits)[0]; }

    static Floats loadIntegers(Line line, int first, int count) {
        if (line.type == Element::Int32) return __builtin_convertvector(read<Ints>(line.data, first, count), Floats);
        return __builtin_convertvector(__builtin_convertvector(read<SignedBytes>(line.data, first, count), Ints),
                                       Floats);
    }

    /// After adding 1.5 * 2^23, a number's low bits are the nearest integer.
    static void storeBytes(Line line, int first, int count, Floats x) {
        write(line.data, first, count, lowBytes(line.type == Element::Int8 ? bitsOf(x + 0x1.8p23F) : toFp8(x)));
    }

    static Floats load(Line line, int first, int count) {
        if (OnlyFp32 || line.type == Element::Fp32) return read<Floats>(line.data, first, count);
        const auto half = __builtin_convertvector(read<HalfWords>(line.data, first, count), Words);
        return line.type == Element::Bf16 ? floatsOf(half << 16) : widenedFp16(half);
    }

    /// With its bits in the places of an fp16's, an e4m3 number is 256 times too small.
    static Floats loadFp8(Line line, int first, int count) {
        const auto bits = __builtin_convertvector(read<Bytes>(line.data, first, count), Words);
        const Words half = ((bits & 0x7f) << 7) | ((bits & 0x80) << 8);
        return widenedFp16((bits & 0x7f) == 0x7f ? Words{} + 0x7e00 : half) * 256.0F;
    }

    static void store(Line line, int first, int count, Floats x) {
        if (OnlyFp32 || line.type == Element::Fp32) return write(line.data, first, count, x);
        write(line.data, first, count,
              __builtin_convertvector(line.type == Element::Bf16 ? toBf16(x) : toFp16(x), HalfWords));
    }

    /// Within a few roundings. The limit keeps what follows from subnormal numbers, which are slow.
    static Floats exp(Floats x) {
        constexpr float kLimit = 60;
        constexpr float kRounder = 0x1.8p23F;
        constexpr float kShortLn2 = 355.0F / 512;
        x = x < -kLimit ? Floats{} - kLimit : x > kLimit ? Floats{} + kLimit : x;
        // x is a whole multiple of ln 2, which is taken in two parts, plus a rest for the Taylor series.
        const Floats rounded = x * std::numbers::log2e_v<float> + kRounder;
        const Floats whole = rounded - kRounder;
        const Floats rest = x - whole * kShortLn2 - whole * static_cast<float>(std::numbers::ln2 - kShortLn2);
        Floats series = rest * (1.0F / 720) + 1.0F / 120;
        series = (series * rest + 1.0F / 24) * rest + 1.0F / 6;
        series = ((series * rest + 0.5F) * rest + 1.0F) * rest + 1.0F;
        return series * floatsOf((bitsOf(rounded) + 127) << 23);
    }

    static float rsqrt(float x) { return 1 / __builtin_sqrtf(x); }

private:
    template <class Vector>
    static Vector read(const char* data, int first, int count) {
        constexpr auto kBytes = sizeof(Vector) / kLanes;
        if (count != kLanes) [[unlikely]] {
            Vector part{};
            copyPart(&part, data + first * kBytes, count * kBytes);
            return part;
        }
        Vector x;
        __builtin_memcpy(&x, data + first * kBytes, sizeof(x));
        return x;
    }

    template <class Vector>
    static void write(char* data, int first, int count, Vector x) {
        constexpr auto kBytes = sizeof(Vector) / kLanes;
        if (count != kLanes) [[unlikely]] {
            const Vector part = x;
            return copyPart(data + first * kBytes, &part, count * kBytes);
        }
        __builtin_memcpy(data + first * kBytes, &x, sizeof(x));
    }

    [[gnu::noinline]] static void copyPart(void* to, const void* from, std::size_t bytes) {
        __builtin_memcpy(to, from, bytes);
    }

    int m_width;
    int m_period;
};

}  // namespace

template <>
[[gnu::flatten]] void runTeamsOnCpu<kLanes>(const Call& call, long long first, long long end) {
    bool onlyFp32 = true;
    for (const Operand& input : call.inputs) onlyFp32 = onlyFp32 && input.first.type <= Element::Fp32;
    for (const Operand& output : call.outputs) onlyFp32 = onlyFp32 && output.first.type <= Element::Fp32;
    for (long long team = first; team < end; ++team)
        onlyFp32 ? runTeam<CpuTeam<true>>(call, team) : runTeam<CpuTeam<false>>(call, team);
}

}  // namespace danlu::kernels
