#pragma once

// The arithmetic of the fused kernels, stated once. cpu_team.cpp compiles it to vector instructions, and NVRTC with
// cuda_team.h for a GPU. A Team provides:
//
//   Lanes                          a few floats, with arithmetic among themselves and with a float
//   each(work), mean(term)         over the Columns of a row
//   load(line, first, count)       and store(line, first, count, lanes), in any element type but fp8
//   loadFp8(line, first, count)
//   exp(lanes), rsqrt(float)
//   firsts, seconds, quarterTurn   which make (a, a), (b, b) and (-b, a) of each pair (a, b)
//   loadIntegers(line, first, count), and storeBytes(line, first, count, lanes), which rounds to int8 or fp8
//   larger(lanes, lanes), largest(lanes)   of magnitudes, lane by lane and over the team; a NaN is the largest
//   eachSpan(work), partOf(start, part)    over runs of kSpan columns, each in parts of kPartWidth
//   across<Distance>(lanes)        the values of the columns whose numbers differ in that one bit, within a part
//   fromFours(columns, four)       lanes from a function that gives four columns, and fromFp16(bits) for that
//
// Every element is read before it is written, and by the same thread, so an output may be one of the inputs.
// The exception is RoPE on halves.

#ifndef __CUDACC_RTC__
#include "nn/kernels/call.h"
#include "weights/gguf/blocks.h"
#endif

namespace danlu::kernels {

// NOLINTBEGIN(modernize-avoid-c-arrays): NVRTC has no standard library.
/// The quantiles of a normal distribution that QLoRA chose, from -1 to 1.
struct Nf4Levels {
    float values[16] = {-1.0F,
                        -0.6961928009986877F,
                        -0.5250730514526367F,
                        -0.39491748809814453F,
                        -0.28444138169288635F,
                        -0.18477343022823334F,
                        -0.09105003625154495F,
                        0.0F,
                        0.07958029955625534F,
                        0.16093020141124725F,
                        0.24611230194568634F,
                        0.33791524171829224F,
                        0.44070982933044434F,
                        0.5626170039176941F,
                        0.7229568362236023F,
                        1.0F};
};

/// A team's share of kSpan columns.
template <class Team>
struct Span {
    static constexpr int kParts = kSpan / Team::kPartWidth;
    typename Team::Lanes parts[kParts];  // NOLINT(readability-redundant-typename)

    /// One factor of the rotation. Of each four columns that lie `Stride` apart, each becomes half the sum of all, less
    /// the one opposite to it.
    template <int Stride>
    void mix() {
        Span differences;
        Span sums;
        for (int part = 0; part < kParts; ++part) {
            const auto neighbour = partner<Stride>(part);
            sums.parts[part] = parts[part] + neighbour;
            differences.parts[part] = parts[part] - neighbour;
        }
        for (int part = 0; part < kParts; ++part)
            parts[part] = (sums.parts[part] + differences.template partner<2 * Stride>(part)) * 0.5F;
    }

    template <int Distance>
    [[nodiscard]] auto partner(int part) const {
        if constexpr (Distance < Team::kPartWidth) {
            return Team::template across<Distance>(parts[part]);
        } else {
            return parts[part ^ (Distance / Team::kPartWidth)];
        }
    }
};
// NOLINTEND(modernize-avoid-c-arrays)

template <class Team>
class Row {
public:
    Row(const Call& call, long long team, int row)
        : m_call(&call),
          m_team(call.width, call.period),
          m_teamIndex(team),
          m_sample(team / call.teamsPerSample),
          m_token(row / call.heads),
          m_head(row % call.heads),
          m_startsSums(row % call.rowsPerTeam == 0) {}

    template <int Fixed>
    void run() const {
        switch (Fixed < 0 ? m_call->kernel : static_cast<Kernel>(Fixed)) {
            case Kernel::LayerNorm:
                return layerNorm(input(0), input(1), input(2), output(0));
            case Kernel::LayerNormBackward:
                return layerNormBackward(input(0), input(1), input(2), input(3), output(0), sum(0), sum(1));
            case Kernel::RmsNorm:
                return rmsNorm(input(0), input(1), input(2), input(3), output(0));
            case Kernel::RmsNormBackward:
                return rmsNormBackward(input(0), input(1), input(2), input(3), input(4), output(0), sum(0), sum(1));
            case Kernel::GatedSum:
                return gatedSum(input(0), input(1), input(2), output(0));
            case Kernel::GatedSumBackward:
                return gatedSumBackward(input(0), input(1), input(2), output(0), sum(0));
            case Kernel::BiasGelu:
                return biasGelu(input(0), input(1), output(0));
            case Kernel::BiasGeluBackward:
                return biasGeluBackward(input(0), input(1), input(2), output(0), output(1), sum(0));
            case Kernel::SwiGlu:
                return swiGlu(input(0), input(1), output(0));
            case Kernel::SwiGluBackward:
                return swiGluBackward(input(0), input(1), input(2), output(0), output(1));
            case Kernel::Widen:
                return widen(input(0), input(1), output(0));
            case Kernel::Quantise:
                return quantise(input(0), input(1), output(0), output(1));
            case Kernel::Rescale:
                return rescale(input(0), input(1), input(2), input(3), output(0));
            case Kernel::WidenNf4:
                return widenNf4(input(0), input(1), output(0));
            case Kernel::WidenGguf:
                return widenGguf(input(0), output(0));
        }
    }

private:
    using Lanes = typename Team::Lanes;  // NOLINT(readability-redundant-typename): NVRTC takes it as C++17.

    /// GELU's tanh form is x * sigmoid(kGeluSlope * (x + kGeluCubic * x^3)).
    static constexpr float kGeluSlope = 1.5957691216057308F;
    static constexpr float kGeluCubic = 0.044715F;

    void layerNorm(Line x, Line gain, Line shift, Line y) const {
        const float mean = m_team.mean([&](Columns at) { return get(x, at); });
        const float inverse = inverseDeviation(x, mean);
        m_team.each([&](Columns at) { put(y, at, (get(x, at) - mean) * inverse * get(gain, at) + get(shift, at)); });
    }

    void layerNormBackward(Line dy, Line x, Line gain, Line residual, Line dx, Line dgain, Line dshift) const {
        const float mean = m_team.mean([&](Columns at) { return get(x, at); });
        const float inverse = inverseDeviation(x, mean);
        const auto normed = [&](Columns at) { return (get(x, at) - mean) * inverse; };
        const auto upstream = [&](Columns at) { return get(dy, at) * get(gain, at); };
        const float level = m_team.mean(upstream);
        const float tilt = m_team.mean([&](Columns at) { return upstream(at) * normed(at); });
        m_team.each([&](Columns at) {
            if (dgain) add(dgain, at, get(dy, at) * normed(at));
            if (dshift) add(dshift, at, get(dy, at));
            if (dx) put(dx, at, plus((upstream(at) - level - normed(at) * tilt) * inverse, residual, at));
        });
    }

    void rmsNorm(Line x, Line gain, Line turns, Line addend, Line y) const {
        const float inverse = inverseDeviation(x, 0);
        const auto scaled = [&](Columns at) { return get(x, at) * inverse * get(gain, at); };
        m_team.each([&](Columns at) { put(y, at, plus(turned(scaled, turns, at, 1), addend, at)); });
    }

    void rmsNormBackward(Line dy, Line x, Line gain, Line turns, Line residual, Line dx, Line dgain,
                         Line dshift) const {
        const float inverse = inverseDeviation(x, 0);
        const auto normed = [&](Columns at) { return get(x, at) * inverse; };
        const auto given = [&](Columns at) { return get(dy, at); };
        const auto unturned = [&](Columns at) { return turned(given, turns, at, -1); };
        const float tilt = m_team.mean([&](Columns at) { return unturned(at) * get(gain, at) * normed(at); });
        m_team.each([&](Columns at) {
            const Lanes upstream = unturned(at);
            if (dgain) add(dgain, at, upstream * normed(at));
            if (dshift) add(dshift, at, get(dy, at));
            if (dx) put(dx, at, plus((upstream * get(gain, at) - normed(at) * tilt) * inverse, residual, at));
        });
    }

    void gatedSum(Line x, Line y, Line gate, Line total) const {
        m_team.each([&](Columns at) { put(total, at, get(x, at) + get(gate, at) * get(y, at)); });
    }

    void gatedSumBackward(Line dsum, Line gate, Line y, Line dy, Line dgate) const {
        m_team.each([&](Columns at) {
            const Lanes upstream = get(dsum, at);
            if (dgate) add(dgate, at, upstream * get(y, at));
            put(dy, at, upstream * get(gate, at));
        });
    }

    void biasGelu(Line x, Line bias, Line y) const {
        m_team.each([&](Columns at) {
            const Lanes value = plus(get(x, at), bias, at);
            put(y, at, value * geluShare(value));
        });
    }

    void biasGeluBackward(Line dy, Line x, Line bias, Line dx, Line y, Line dbias) const {
        m_team.each([&](Columns at) {
            const Lanes value = plus(get(x, at), bias, at);
            const Lanes share = geluShare(value);
            const Lanes steepness = (value * value * (3 * kGeluCubic) + 1.0F) * kGeluSlope;
            const Lanes result = get(dy, at) * (share + value * share * (1.0F - share) * steepness);
            if (dbias) add(dbias, at, result);
            put(dx, at, result);
            put(y, at, value * share);
        });
    }

    void swiGlu(Line gate, Line x, Line y) const {
        if (m_call->variant == kSigmoidGate)
            return m_team.each([&](Columns at) { put(y, at, sigmoid(get(gate, at)) * get(x, at)); });
        m_team.each([&](Columns at) {
            const Lanes value = get(gate, at);
            put(y, at, value * sigmoid(value) * get(x, at));
        });
    }

    void swiGluBackward(Line dy, Line gate, Line x, Line dgate, Line dx) const {
        const bool isPlain = m_call->variant == kSigmoidGate;
        m_team.each([&](Columns at) {
            const Lanes value = get(gate, at);
            const Lanes share = sigmoid(value);
            const Lanes upstream = get(dy, at) * share;
            put(dgate, at, upstream * get(x, at) * (isPlain ? 1.0F - share : value * (1.0F - share) + 1.0F));
            put(dx, at, isPlain ? upstream : upstream * value);
        });
    }

    void widen(Line x, Line scale, Line y) const {
        const float factor = *reinterpret_cast<const float*>(scale.data);
        m_team.each([&](Columns at) { put(y, at, Team::loadFp8(x, at.first, at.count) * factor); });
    }

    /// The row's largest magnitude becomes the type's. A row that is not finite gets a scale that is not.
    void quantise(Line x, Line factors, Line values, Line scale) const {
        constexpr float kLeast = 1e-30F;
        const auto source = [&](Columns at) { return times(getAny(x, at), factors, at); };
        Lanes magnitudes{};
        eachRotated(source, [&](Columns /*at*/, Lanes value) { magnitudes = Team::larger(magnitudes, value); });
        const float found = m_team.largest(magnitudes);
        const float largest = found < kLeast ? kLeast : found;
        const float limit = values.type == Element::Int8 ? 127 : 448;
        const float inverse = limit / largest;
        eachRotated(source, [&](Columns at, Lanes value) {
            if (at.first == 0) *reinterpret_cast<float*>(scale.data) = largest / limit;
            Team::storeBytes(values, at.first, at.count, value * inverse);
        });
    }

    void rescale(Line x, Line scale, Line factors, Line addend, Line y) const {
        const float factor = *reinterpret_cast<const float*>(scale.data);
        eachRotated([&](Columns at) { return times(getAny(x, at) * factor, factors, at); },
                    [&](Columns at, Lanes value) { put(y, at, plus(value, addend, at)); });
    }

    /// Of a byte's two codes, the first is in the high half.
    void widenNf4(Line codes, Line scales, Line y) const {
        static constexpr Nf4Levels kLevels;
        const auto four = [&](unsigned column) {
            const unsigned char* pair = reinterpret_cast<const unsigned char*>(codes.data) + column / 2;
            const float scale = reinterpret_cast<const float*>(scales.data)[column / m_call->variant];
            return gguf::Four{kLevels.values[pair[0] >> 4] * scale, kLevels.values[pair[0] & 15] * scale,
                              kLevels.values[pair[1] >> 4] * scale, kLevels.values[pair[1] & 15] * scale};
        };
        m_team.each([&](Columns at) { put(y, at, Team::fromFours(at, four)); });
    }

    void widenGguf(Line blocks, Line y) const {
        const auto four = [&](unsigned column) {
            return gguf::Block<Team>::valuesAt(static_cast<gguf::Type>(m_call->variant),
                                               reinterpret_cast<const unsigned char*>(blocks.data), column);
        };
        m_team.each([&](Columns at) { put(y, at, Team::fromFours(at, four)); });
    }

    /// Hands `work` what `source` gives, rotated as weights/convrot.h says.
    template <class Source, class Work>
    void eachRotated(const Source& source, const Work& work) const {
        const int group = m_call->variant;
        if (group == 1) return m_team.each([&](Columns at) { work(at, source(at)); });
        m_team.eachSpan([&](int start) {
            Span<Team> span;
            for (int part = 0; part < Span<Team>::kParts; ++part) {
                const Columns at = m_team.partOf(start, part);
                span.parts[part] = at.count > 0 ? source(at) : Lanes{};
            }
            span.template mix<1>();
            if (group > 4) span.template mix<4>();
            if (group > 16) span.template mix<16>();
            if (group > 64) span.template mix<64>();
            for (int part = 0; part < Span<Team>::kParts; ++part) {
                const Columns at = m_team.partOf(start, part);
                if (at.count > 0) work(at, span.parts[part]);
            }
        });
    }

    static Lanes sigmoid(Lanes x) { return 1.0F / (Team::exp(x * -1.0F) + 1.0F); }
    static Lanes geluShare(Lanes x) { return 1.0F / (Team::exp(x * (x * x * kGeluCubic + 1.0F) * -kGeluSlope) + 1.0F); }

    [[nodiscard]] float inverseDeviation(Line x, float mean) const {
        const float variance = m_team.mean([&](Columns at) {
            const Lanes deviation = get(x, at) - mean;
            return deviation * deviation;
        });
        return Team::rsqrt(variance + m_call->epsilon);
    }

    /// `turns` holds a cosine and a sine for each pair, in the places of that pair's two columns.
    template <class Values>
    [[nodiscard]] Lanes turned(const Values& values, Line turns, Columns at, float direction) const {
        const Lanes x = values(at);
        if (!turns) return x;
        const int half = m_call->variant;
        if (half == 1) {
            const Lanes turn = Team::load(turns, at.firstInPeriod, at.count);
            return x * Team::firsts(turn) + Team::quarterTurn(x) * Team::seconds(turn) * direction;
        }
        if (at.first >= 2 * half) return x;
        const bool isFirst = at.first < half;
        const int pair = isFirst ? at.first : at.first - half;
        const Lanes partner = values(Columns{isFirst ? pair + half : pair, at.firstInPeriod, at.count});
        return x * Team::load(turns, pair, at.count) +
               partner * Team::load(turns, pair + half, at.count) * (isFirst ? -direction : direction);
    }

    static Lanes get(Line line, Columns at) { return Team::load(line, at.first, at.count); }
    static Lanes getAny(Line line, Columns at) {
        const bool isInteger = line.type == Element::Int8 || line.type == Element::Int32;
        return isInteger ? Team::loadIntegers(line, at.first, at.count) : get(line, at);
    }
    static Lanes times(Lanes value, Line optional, Columns at) { return optional ? value * get(optional, at) : value; }
    static void put(Line line, Columns at, Lanes value) { Team::store(line, at.first, at.count, value); }
    static Lanes plus(Lanes value, Line optional, Columns at) { return optional ? value + get(optional, at) : value; }
    void add(Line total, Columns at, Lanes term) const { put(total, at, m_startsSums ? term : term + get(total, at)); }

    [[nodiscard]] Line lineOf(const Operand& operand) const {
        const long long offset =
            m_sample * operand.sampleStride + m_token * operand.tokenStride + m_head * operand.headStride;
        return {operand.first.data + offset, operand.first.type};
    }
    [[nodiscard]] Line input(int index) const { return lineOf(m_call->inputs[index]); }
    [[nodiscard]] Line output(int index) const { return lineOf(m_call->outputs[index]); }
    [[nodiscard]] Line sum(int index) const {
        const Line& all = m_call->sums[index];
        return all ? Line{all.data + m_teamIndex * m_call->width * sizeof(float), Element::Fp32} : all;
    }

    const Call* m_call;
    Team m_team;
    long long m_teamIndex;
    long long m_sample;
    int m_token;
    int m_head;
    bool m_startsSums;
};

/// `Fixed` is the number of the call's kernel, if that is known when compiling.
template <class Team, int Fixed = -1>
void runTeam(const Call& call, long long team) {
    const int first = static_cast<int>(team % call.teamsPerSample) * call.rowsPerTeam;
    for (int row = first; row < first + call.rowsPerTeam && row < call.rowsPerSample; ++row) {
        Row<Team>(call, team, row).template run<Fixed>();
    }
}

}  // namespace danlu::kernels
