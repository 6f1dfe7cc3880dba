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
        constexpr int kWarp = 32;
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
    using Half = unsigned short;
    struct alignas(8) FourHalves {
        Half a, b, c, d;
    };

    template <class Seen, class Stored = Seen>
    static Seen* placeOf(Line line, int column) {
        return reinterpret_cast<Seen*>(line.data + column * sizeof(Stored));
    }

    /// Whether one instruction can move these columns.
    static bool isWhole(Line line, int first, int count) {
        const int bytes = line.type == Element::Fp32 ? 4 : 2;
        return count == 4 && (reinterpret_cast<unsigned long long>(line.data + first * bytes) & (4 * bytes - 1)) == 0;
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
#endif

}  // namespace danlu::kernels
