#pragma once

// The Team of arithmetic.h as CUDA threads, each of which takes eight columns at a time. NVRTC compiles it, and a test
// runs it on host threads.

#ifndef __CUDACC_RTC__
#include "nn/kernels/arithmetic.h"
#include "nn/kernels/cuda_form.h"
#endif

namespace danlu::kernels {

/// The bits of a bf16 number, for cards before Ampere, which have no instruction for it.
inline unsigned roundedToBf16(unsigned bits) {
    const bool isNan = (bits & 0x7fffffff) > 0x7f800000;
    return isNan ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

/// The same for fp8 before Ada, and magnitudes up to 448. Adding 2^14 rounds to a multiple of 2^-9, which is the step
/// between subnormals.
template <class Threads>
unsigned roundedToFp8(float x) {
    const unsigned magnitude = Threads::bitsOf(x) & 0x7fffffff;
    const unsigned subnormal = Threads::bitsOf(Threads::floatOf(magnitude) + 16384.0F) - Threads::bitsOf(16384.0F);
    const unsigned normal = (magnitude - (120U << 23) + 0x7ffff + ((magnitude >> 20) & 1)) >> 20;
    return ((magnitude < (121U << 23) ? subnormal : normal) & 0x7f) | (Threads::bitsOf(x) >> 24 & 0x80);
}

// NOLINTBEGIN(modernize-avoid-c-arrays): NVRTC has no standard library.
/// `Threads` numbers the threads of one team, and has CUDA's built-in functions.
template <class Threads>
class CudaTeam {
public:
    struct Lanes {
        float of[kThreadColumns];

        Lanes(float all = 0) {
            for (float& lane : of) lane = all;
        }

        friend Lanes operator+(Lanes x, Lanes y) {
            return made([&](int i) { return x.of[i] + y.of[i]; });
        }
        friend Lanes operator-(Lanes x, Lanes y) {
            return made([&](int i) { return x.of[i] - y.of[i]; });
        }
        friend Lanes operator*(Lanes x, Lanes y) {
            return made([&](int i) { return x.of[i] * y.of[i]; });
        }
        friend Lanes operator/(Lanes x, Lanes y) {
            return made([&](int i) { return x.of[i] / y.of[i]; });
        }

        template <class Lane>
        static Lanes made(const Lane& lane) {
            Lanes result;
            for (int i = 0; i < kThreadColumns; ++i) result.of[i] = lane(i);
            return result;
        }
    };

    /// A warp takes a span, so that shuffles reach all of it.
    static constexpr int kPartWidth = kSpan;

    CudaTeam(int width, int period) : m_width(width), m_period(period) {}

    template <class Work>
    void each(const Work& work) const {
        const int piecesPerPeriod = (m_period + kThreadColumns - 1) / kThreadColumns;
        inTurns(m_width / m_period * piecesPerPeriod, Threads::index(), Threads::count(), [&](unsigned piece) {
            const unsigned repeat = m_width == m_period ? 0 : piece / piecesPerPeriod;
            const auto column = static_cast<int>((piece - repeat * piecesPerPeriod) * kThreadColumns);
            work(Columns{static_cast<int>(repeat) * m_period + column, column, countFrom(column, m_period)});
        });
    }

    /// Every thread of the team calls this, and all get the same result.
    template <class Term>
    [[nodiscard]] float mean(const Term& term) const {
        float sum = 0;
        each([&](Columns at) {
            const Lanes x = term(at);
            for (int i = 0; i < kThreadColumns; ++i) sum += i < at.count ? x.of[i] : 0;
        });
        return overTeam(sum, [](float x, float y) { return x + y; }) / static_cast<float>(m_width);
    }

    template <class Work>
    void eachSpan(const Work& work) const {
        inTurns((m_width + kSpan - 1) / kSpan, Threads::index() / kWarp, Threads::count() / kWarp,
                [&](unsigned span) { work(static_cast<int>(span) * kSpan); });
    }

    [[nodiscard]] Columns partOf(int start, int /*part*/) const {
        const int first = start + static_cast<int>(Threads::index() % kWarp) * kThreadColumns;
        return {first, first, m_width % kSpan == 0 || first < m_width ? countFrom(first, m_width) : 0};
    }

    /// Every thread of a warp calls this.
    template <int Distance>
    static Lanes across(Lanes x) {
        return Lanes::made([&](int i) {
            return Distance < kThreadColumns ? x.of[i ^ (Distance % kThreadColumns)]
                                             : Threads::fromLane(x.of[i], Distance / kThreadColumns);
        });
    }

    static Lanes larger(Lanes magnitudes, Lanes x) {
        return Lanes::made([&](int i) { return largerOf(magnitudes.of[i], x.of[i]); });
    }

    /// Every thread of the team calls this, and all get the same result.
    [[nodiscard]] float largest(Lanes x) const {
        float result = 0;
        for (const float lane : x.of) result = largerOf(result, lane);
        return overTeam(result, [](float magnitude, float other) { return largerOf(magnitude, other); });
    }

    template <class Four>
    static Lanes fromFours(Columns at, const Four& four) {
        const gguf::Four low = four(at.first);
        const gguf::Four high = at.count > 4 ? four(at.first + 4) : gguf::Four{};
        const float all[] = {low.a, low.b, low.c, low.d, high.a, high.b, high.c, high.d};
        return Lanes::made([&](int i) { return all[i]; });
    }

    static float fromFp16(unsigned short bits) { return Threads::fromFp16(bits); }

    static Lanes load(Line line, int first, int count) {
        if (line.type == Element::Fp32)
            return read<4>(line, first, count, [](unsigned bits) { return Threads::floatOf(bits); });
        return read<2>(line, first, count, [&](unsigned bits) {
            return line.type == Element::Bf16 ? Threads::floatOf(bits << 16) : Threads::fromFp16(bits);
        });
    }

    static Lanes loadIntegers(Line line, int first, int count) {
        if (line.type == Element::Int32)
            return read<4>(line, first, count, [](unsigned bits) { return static_cast<int>(bits); });
        return read<1>(line, first, count, [](unsigned bits) { return static_cast<signed char>(bits); });
    }

    /// With its bits in the places of an fp16's, an e4m3 number is 256 times too small.
    static Lanes loadFp8(Line line, int first, int count) {
        return read<1>(line, first, count, [](unsigned bits) {
            return Threads::fromFp16((bits & 0x7f) == 0x7f ? 0x7e00 : ((bits & 0x7f) << 7) | ((bits & 0x80) << 8)) *
                   256;
        });
    }

    static void store(Line line, int first, int count, Lanes x) {
        if (line.type == Element::Fp32)
            return write<4>(line, first, count, [&](int i) { return Threads::bitsOf(x.of[i]); });
        write<2>(line, first, count, [&](int i) {
            return line.type == Element::Bf16 ? Threads::twoBf16(x.of[i], x.of[i + 1])
                                              : Threads::toFp16(x.of[i]) | Threads::toFp16(x.of[i + 1]) << 16;
        });
    }

    /// After adding 1.5 * 2^23, a number's low bits are the nearest integer.
    static void storeBytes(Line line, int first, int count, Lanes x) {
        const auto integer = [&](int i) { return Threads::bitsOf(x.of[i] + 12582912.0F) & 0xff; };
        const auto two = [&](int i) {
            return line.type == Element::Int8 ? integer(i) | integer(i + 1) << 8
                                              : Threads::twoFp8(x.of[i], x.of[i + 1]);
        };
        write<1>(line, first, count, [&](int i) { return two(i) | two(i + 2) << 16; });
    }

    static Lanes exp(Lanes x) {
        return Lanes::made([&](int i) { return Threads::exp(x.of[i]); });
    }
    static float rsqrt(float x) { return Threads::rsqrt(x); }
    static Lanes firsts(Lanes x) {
        return Lanes::made([&](int i) { return x.of[i & ~1]; });
    }
    static Lanes seconds(Lanes x) {
        return Lanes::made([&](int i) { return x.of[i | 1]; });
    }
    static Lanes quarterTurn(Lanes x) {
        return Lanes::made([&](int i) { return i % 2 == 0 ? -x.of[i ^ 1] : x.of[i ^ 1]; });
    }

private:
    /// A thread's columns of elements of this many bytes, which one or two instructions move.
    template <int Bytes>
    struct alignas(Bytes == 1 ? 8 : 16) Words {
        unsigned of[Bytes * kThreadColumns / 4];
    };

    /// The number of turns is a constant, so that the compiler can unroll them and ask for all their columns at once.
    template <class Work>
    static void inTurns(unsigned pieces, unsigned worker, unsigned workers, const Work& work) {
#ifdef __CUDACC_RTC__
#pragma unroll 4
#endif
        for (unsigned first = 0; first < pieces; first += workers) {
            if (first + workers <= pieces || first + worker < pieces) work(first + worker);
        }
    }

    static int countFrom(int column, int end) {
        return end % kThreadColumns == 0 || end - column > kThreadColumns ? kThreadColumns : end - column;
    }

    template <class Join>
    static float overTeam(float value, const Join& join) {
        const unsigned threads = Threads::count();
        for (unsigned mask = (threads < kWarp ? threads : kWarp) / 2; mask > 0; mask /= 2)
            value = join(value, Threads::fromLane(value, mask));
        if (threads <= kWarp) return value;
        float* const ofWarps = Threads::shared();
        if (Threads::index() % kWarp == 0) ofWarps[Threads::index() / kWarp] = value;
        Threads::synchronise();
        value = ofWarps[0];
        for (unsigned warp = 1; warp < threads / kWarp; ++warp) value = join(value, ofWarps[warp]);
        Threads::synchronise();
        return value;
    }

    /// `widen` makes a number of an element's bits.
    template <int Bytes, class Widen>
    static Lanes read(Line line, int first, int count, const Widen& widen) {
        const char* const place = line.data + first * Bytes;
        Words<Bytes> words{};
        if (Threads::isAligned()) {
            words = *reinterpret_cast<const Words<Bytes>*>(place);
        } else {
            for (int byte = 0; byte < kThreadColumns * Bytes; byte += Bytes) {
                if (byte < count * Bytes) words.of[byte / 4] |= elementAt<Bytes>(place + byte) << (byte % 4 * 8);
            }
        }
        return Lanes::made([&](int i) {
            return static_cast<float>(widen(words.of[i * Bytes / 4] >> (i * Bytes % 4 * 8) & ~0U >> (32 - 8 * Bytes)));
        });
    }

    template <int Bytes>
    static unsigned elementAt(const char* place) {
        if (Bytes == 4) return *reinterpret_cast<const unsigned*>(place);
        return Bytes == 2 ? *reinterpret_cast<const unsigned short*>(place) : static_cast<unsigned char>(*place);
    }

    /// `word` gives the four bytes that begin with a lane.
    template <int Bytes, class Word>
    static void write(Line line, int first, int count, const Word& word) {
        char* const place = line.data + first * Bytes;
        Words<Bytes> words{};
        for (int i = 0; i < kThreadColumns; i += 4 / Bytes) words.of[i * Bytes / 4] = word(i);
        if (Threads::isAligned()) {
            *reinterpret_cast<Words<Bytes>*>(place) = words;
        } else {
            for (int byte = 0; byte < kThreadColumns * Bytes; byte += Bytes) {
                if (byte < count * Bytes) setElement<Bytes>(place + byte, words.of[byte / 4] >> (byte % 4 * 8));
            }
        }
    }

    template <int Bytes>
    static void setElement(char* place, unsigned bits) {
        if (Bytes == 4) *reinterpret_cast<unsigned*>(place) = bits;
        if (Bytes == 2) *reinterpret_cast<unsigned short*>(place) = static_cast<unsigned short>(bits);
        if (Bytes == 1) *place = static_cast<char>(bits);
    }

    /// As integers, magnitudes are in order, with NaN above them all.
    static float largerOf(float magnitude, float x) {
        const unsigned other = Threads::bitsOf(x) & 0x7fffffff;
        return Threads::floatOf(other > Threads::bitsOf(magnitude) ? other : Threads::bitsOf(magnitude));
    }

    int m_width;
    int m_period;
};
// NOLINTEND(modernize-avoid-c-arrays)

#ifdef __CUDACC_RTC__
constexpr CudaForm kForm{DANLU_FORM};

struct CudaThreads {
    static constexpr unsigned kCount = kForm.teamThreads;
    static constexpr bool kIsAligned = kForm.isAligned;

    static unsigned index() { return kCount > kWarp ? threadIdx.x : threadIdx.x % kCount; }
    static unsigned count() { return kCount; }
    static constexpr bool isAligned() { return kIsAligned; }
    static void synchronise() { __syncthreads(); }
    static float fromLane(float x, int mask) {
        // The teams that share a warp need not have the same number of rows.
        const unsigned team = kCount >= kWarp ? ~0U : ~(~0U << kCount % kWarp) << (threadIdx.x % kWarp - index());
        return __shfl_xor_sync(team, x, mask);
    }
    static float* shared() {
        __shared__ float ofWarps[kWarp];
        return ofWarps;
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
    static unsigned toFp16(float x) {
        unsigned short bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
        return bits;
    }
    static unsigned twoBf16(float low, float high) {
#if __CUDA_ARCH__ >= 800
        unsigned bits;
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
        return bits;
#else
        return roundedToBf16(bitsOf(low)) | roundedToBf16(bitsOf(high)) << 16;
#endif
    }
    static unsigned twoFp8(float low, float high) {
#if __CUDA_ARCH__ >= 890
        unsigned short bits;
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
        return bits;
#else
        return roundedToFp8<CudaThreads>(low) | roundedToFp8<CudaThreads>(high) << 8;
#endif
    }
};

// The bounds leave room for 1,024 threads on a multiprocessor, whose loads together keep the memory busy.
extern "C" __global__ void __launch_bounds__(kForm.blockThreads(), 1024 / kForm.blockThreads())
    danlu_fused(const Call call, const unsigned teams) {
    constexpr CudaForm form = kForm;
    const unsigned team =
        form.teamsPerBlock() == 1 ? blockIdx.x : blockIdx.x * form.teamsPerBlock() + threadIdx.x / form.teamThreads;
    if (team < teams) runTeam<CudaTeam<CudaThreads>, static_cast<int>(form.kernel)>(form.fixed(call), team);
}
#endif

}  // namespace danlu::kernels
