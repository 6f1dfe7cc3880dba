#pragma once

// The Team of arithmetic.h as a CUDA block, in which each thread takes four columns at a time. NVRTC compiles it, and
// a test runs it on host threads.

#ifndef __CUDACC_RTC__
#include "nn/kernels/arithmetic.h"
#endif

namespace danlu::kernels {

/// `Block` has CUDA's built-in variables and functions.
template <class Block>
class CudaTeam {
public:
    struct alignas(16) Lanes {
        float a, b, c, d;

        Lanes(float all = 0) : Lanes(all, all, all, all) {}
        Lanes(float first, float second, float third, float fourth) : a(first), b(second), c(third), d(fourth) {}

        friend Lanes operator+(Lanes x, Lanes y) { return {x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d}; }
        friend Lanes operator-(Lanes x, Lanes y) { return {x.a - y.a, x.b - y.b, x.c - y.c, x.d - y.d}; }
        friend Lanes operator*(Lanes x, Lanes y) { return {x.a * y.a, x.b * y.b, x.c * y.c, x.d * y.d}; }
        friend Lanes operator/(Lanes x, Lanes y) { return {x.a / y.a, x.b / y.b, x.c / y.c, x.d / y.d}; }
    };

    /// A warp takes a span, so that shuffles reach all of it.
    static constexpr int kPartWidth = 128;

    CudaTeam(int width, int period) : m_width(width), m_period(period) {}

    template <class Work>
    void each(const Work& work) const {
        const int piecesPerPeriod = (m_period + 3) / 4;
        const int pieces = m_width / m_period * piecesPerPeriod;
#ifdef __CUDACC_RTC__
#pragma unroll 1  // Other threads hide the latency, and the code stays small.
#endif
        for (int piece = Block::thread(); piece < pieces; piece += Block::threads()) {
            const int repeat = pieces == piecesPerPeriod ? 0 : piece / piecesPerPeriod;
            const int column = (piece - repeat * piecesPerPeriod) * 4;
            work(Columns{repeat * m_period + column, column, m_period - column < 4 ? m_period - column : 4});
        }
    }

    /// Every thread of the block calls this, and all get the same result.
    template <class Term>
    [[nodiscard]] float mean(const Term& term) const {
        float sum = 0;
        each([&](Columns at) {
            const Lanes x = term(at);
            sum += x.a + (at.count > 1 ? x.b : 0) + (at.count > 2 ? x.c : 0) + (at.count > 3 ? x.d : 0);
        });
        for (int mask = kWarp / 2; mask > 0; mask /= 2) sum += Block::fromLane(sum, mask);
        float* const warpSums = Block::shared();
        if (Block::thread() % kWarp == 0) warpSums[Block::thread() / kWarp] = sum;
        Block::synchronise();
        sum = 0;
        for (int warp = 0; warp < Block::threads() / kWarp; ++warp) sum += warpSums[warp];
        Block::synchronise();
        return sum / static_cast<float>(m_width);
    }

    template <class Work>
    void eachSpan(const Work& work) const {
#ifdef __CUDACC_RTC__
#pragma unroll 1
#endif
        for (int start = Block::thread() / kWarp * kSpan; start < m_width; start += Block::threads() / kWarp * kSpan)
            work(start);
    }

    [[nodiscard]] Columns partOf(int start, int part) const {
        const int first = start + part * kPartWidth + Block::thread() % kWarp * 4;
        return {first, first, m_width - first < 4 ? m_width - first : 4};
    }

    /// Every thread of a warp calls this.
    template <int Distance>
    static Lanes across(Lanes x) {
        if (Distance == 1) return {x.b, x.a, x.d, x.c};
        if (Distance == 2) return {x.c, x.d, x.a, x.b};
        const auto one = [](float value) { return Block::fromLane(value, Distance / 4); };
        return {one(x.a), one(x.b), one(x.c), one(x.d)};
    }

    static Lanes larger(Lanes magnitudes, Lanes x) {
        return {largerOf(magnitudes.a, x.a), largerOf(magnitudes.b, x.b), largerOf(magnitudes.c, x.c),
                largerOf(magnitudes.d, x.d)};
    }

    /// Every thread of the block calls this, and all get the same result.
    [[nodiscard]] float largest(Lanes x) const {
        float result = largerOf(largerOf(x.a, x.b), largerOf(x.c, x.d));
        for (int mask = kWarp / 2; mask > 0; mask /= 2) result = largerOf(result, Block::fromLane(result, mask));
        float* const ofWarps = Block::shared();
        if (Block::thread() % kWarp == 0) ofWarps[Block::thread() / kWarp] = result;
        Block::synchronise();
        for (int warp = 0; warp < Block::threads() / kWarp; ++warp) result = largerOf(result, ofWarps[warp]);
        Block::synchronise();
        return result;
    }

    template <class Four>
    static Lanes fromFours(Columns at, const Four& four) {
        const gguf::Four x = four(at.first);
        return {x.a, x.b, x.c, x.d};
    }

    static float fromFp16(unsigned short bits) { return Block::fromFp16(bits); }

    static Lanes loadIntegers(Line line, int first, int count) {
        if (line.type == Element::Int32 && count == 4 && isAligned(placeOf<int>(line, first), 16)) {
            const FourIntegers x = *placeOf<FourIntegers, int>(line, first);
            return {static_cast<float>(x.a), static_cast<float>(x.b), static_cast<float>(x.c), static_cast<float>(x.d)};
        }
        const auto one = [&](int lane) -> float {
            if (lane >= count) return 0;
            if (line.type == Element::Int32) return *placeOf<int>(line, first + lane);
            return *placeOf<signed char>(line, first + lane);
        };
        return {one(0), one(1), one(2), one(3)};
    }

    /// After adding 1.5 * 2^23, a number's low bits are the nearest integer.
    static void storeBytes(Line line, int first, int count, Lanes x) {
        const auto one = [&](float value) {
            return (line.type == Element::Int8 ? Block::bitsOf(value + 12582912.0F) : toFp8(value)) & 0xff;
        };
        const unsigned word = one(x.a) | one(x.b) << 8 | one(x.c) << 16 | one(x.d) << 24;
        auto* const bytes = placeOf<unsigned char>(line, first);
        if (count == 4 && isAligned(bytes, 4)) {
            *placeOf<unsigned, char>(line, first) = word;
        } else {
            for (int lane = 0; lane < count; ++lane) bytes[lane] = static_cast<unsigned char>(word >> (8 * lane));
        }
    }

    static Lanes load(Line line, int first, int count) {
        if (!isWhole(line, first, count)) return loadSingly(line, first, count);
        if (line.type == Element::Fp32) return *placeOf<Lanes, float>(line, first);
        const FourHalves x = *placeOf<FourHalves, Half>(line, first);
        return {widen(x.a, line.type), widen(x.b, line.type), widen(x.c, line.type), widen(x.d, line.type)};
    }

    /// With its bits in the places of an fp16's, an e4m3 number is 256 times too small.
    static Lanes loadFp8(Line line, int first, int count) {
        const auto one = [&](int lane) -> float {
            const unsigned bits = lane < count ? *placeOf<unsigned char>(line, first + lane) : 0;
            const unsigned half = (bits & 0x7f) == 0x7f ? 0x7e00 : ((bits & 0x7f) << 7) | ((bits & 0x80) << 8);
            return Block::fromFp16(static_cast<Half>(half)) * 256;
        };
        return {one(0), one(1), one(2), one(3)};
    }

    static void store(Line line, int first, int count, Lanes x) {
        if (!isWhole(line, first, count)) {
            storeSingly(line, first, count, x);
        } else if (line.type == Element::Fp32) {
            *placeOf<Lanes, float>(line, first) = x;
        } else {
            *placeOf<FourHalves, Half>(line, first) = {narrow(x.a, line.type), narrow(x.b, line.type),
                                                       narrow(x.c, line.type), narrow(x.d, line.type)};
        }
    }

    static Lanes exp(Lanes x) { return {Block::exp(x.a), Block::exp(x.b), Block::exp(x.c), Block::exp(x.d)}; }
    static float rsqrt(float x) { return Block::rsqrt(x); }
    static Lanes firsts(Lanes x) { return {x.a, x.a, x.c, x.c}; }
    static Lanes seconds(Lanes x) { return {x.b, x.b, x.d, x.d}; }
    static Lanes quarterTurn(Lanes x) { return {-x.b, x.a, -x.d, x.c}; }

private:
    static constexpr int kWarp = 32;

    using Half = unsigned short;
    struct alignas(16) FourIntegers {
        int a, b, c, d;
    };
    struct alignas(8) FourHalves {
        Half a, b, c, d;
    };

    template <class Seen, class Stored = Seen>
    static Seen* placeOf(Line line, int column) {
        return reinterpret_cast<Seen*>(line.data + column * sizeof(Stored));
    }

    static bool isAligned(const void* place, unsigned bytes) {
        return (reinterpret_cast<unsigned long long>(place) & (bytes - 1)) == 0;
    }

    /// As integers, magnitudes are in order, with NaN above them all.
    static float largerOf(float magnitude, float x) {
        const unsigned other = Block::bitsOf(x) & 0x7fffffff;
        return other > Block::bitsOf(magnitude) ? Block::floatOf(other) : magnitude;
    }

    /// For magnitudes up to 448. Adding 2^14 rounds to a multiple of 2^-9, which is the step between subnormals.
    static unsigned toFp8(float x) {
        const unsigned magnitude = Block::bitsOf(x) & 0x7fffffff;
        const unsigned subnormal = Block::bitsOf(Block::floatOf(magnitude) + 16384.0F) - Block::bitsOf(16384.0F);
        const unsigned normal = (magnitude - (120U << 23) + 0x7ffff + ((magnitude >> 20) & 1)) >> 20;
        return (magnitude < (121U << 23) ? subnormal : normal) | (Block::bitsOf(x) >> 24 & 0x80);
    }

    /// Whether one instruction can move these columns.
    static bool isWhole(Line line, int first, int count) {
        const int bytes = line.type == Element::Fp32 ? 4 : 2;
        return count == 4 && isAligned(line.data + first * bytes, 4 * bytes);
    }

    // Released models never need these two, and inlined they would double the time that compiling takes.
    __attribute__((noinline)) static Lanes loadSingly(Line line, int first, int count) {
        const auto one = [&](int lane) -> float {
            if (lane >= count) return 0;
            if (line.type == Element::Fp32) return *placeOf<float>(line, first + lane);
            return widen(*placeOf<Half>(line, first + lane), line.type);
        };
        return {one(0), one(1), one(2), one(3)};
    }

    __attribute__((noinline)) static void storeSingly(Line line, int first, int count, Lanes x) {
        for (int lane = 0; lane < count; ++lane, x = {x.b, x.c, x.d, x.a}) {
            if (line.type == Element::Fp32) {
                *placeOf<float>(line, first + lane) = x.a;
            } else {
                *placeOf<Half>(line, first + lane) = narrow(x.a, line.type);
            }
        }
    }

    static float widen(Half bits, Element type) {
        return type == Element::Bf16 ? Block::floatOf(static_cast<unsigned>(bits) << 16) : Block::fromFp16(bits);
    }

    static Half narrow(float x, Element type) {
        return type == Element::Bf16 ? toBf16(Block::bitsOf(x)) : Block::toFp16(x);
    }

    /// Cards before Ampere have no instruction for it.
    static unsigned short toBf16(unsigned bits) {
        const bool isNan = (bits & 0x7fffffff) > 0x7f800000;
        return static_cast<unsigned short>(isNan ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
    }

    int m_width;
    int m_period;
};

#ifdef __CUDACC_RTC__
struct CudaBlock {
    static int thread() { return threadIdx.x; }
    static int threads() { return blockDim.x; }
    static void synchronise() { __syncthreads(); }
    static float fromLane(float x, int mask) { return __shfl_xor_sync(0xffffffff, x, mask); }
    static float* shared() {
        __shared__ float warpSums[32];
        return warpSums;
    }
    static float exp(float x) { return __expf(x); }
    static float rsqrt(float x) { return rsqrtf(x); }
    static unsigned bitsOf(float x) { return __float_as_uint(x); }
    static float floatOf(unsigned bits) { return __uint_as_float(bits); }
    static float fromFp16(unsigned short bits) {
        float x;
        asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
        return x;
    }
    static unsigned short toFp16(float x) {
        unsigned short bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
        return bits;
    }
};

// An entry for each kernel, so that each takes only the registers that it needs, and enough threads run at once.
template <int Number>
__global__ void __launch_bounds__(kMostThreads, 2) runTeams(const Call call) {
    runTeam<CudaTeam<CudaBlock>, Number>(call, blockIdx.x);
}

template __global__ void runTeams<0>(Call);
template __global__ void runTeams<1>(Call);
template __global__ void runTeams<2>(Call);
template __global__ void runTeams<3>(Call);
template __global__ void runTeams<4>(Call);
template __global__ void runTeams<5>(Call);
template __global__ void runTeams<6>(Call);
template __global__ void runTeams<7>(Call);
template __global__ void runTeams<8>(Call);
template __global__ void runTeams<9>(Call);
template __global__ void runTeams<10>(Call);
template __global__ void runTeams<11>(Call);
template __global__ void runTeams<12>(Call);
template __global__ void runTeams<13>(Call);
template __global__ void runTeams<14>(Call);
#endif

}  // namespace danlu::kernels
