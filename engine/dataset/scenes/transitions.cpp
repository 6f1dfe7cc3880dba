#include "dataset/scenes/transitions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

namespace danlu {
namespace {

/// A step is a cut if its mismatch exceeds this, plus so many times that of the steps around it.
constexpr float kLeastCut = 0.07F;
constexpr float kTimesOfUsual = 1.7F;
constexpr double kLongestFlashSeconds = 0.35;
constexpr double kLongestFadeSeconds = 3;

class TransitionFinder {
public:
    explicit TransitionFinder(std::span<const Glimpse> frames)
        : m_frames(frames), m_count(static_cast<int>(frames.size())), m_steps(m_count, -1), m_isTaken(m_count) {}

    std::vector<Transition> find() {
        for (int index = 0; index < m_count; ++index) {
            if (isFadedOut(index)) index = addFade(index);
        }
        for (int index = 1; index < m_count; ++index) {
            if (!m_isTaken[index - 1] && !m_isTaken[index] && standsOut(index)) index = addCutUnlessFlash(index);
        }
        for (const Transition& each : m_found) m_isTaken[std::min(each.first, m_count - 1)] = true;
        // Short ones first, since a long span that holds a short dissolve would fit too.
        for (const int reach : {2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64}) {
            for (int middle = reach; middle + reach < m_count; middle += std::max(1, reach / 4)) {
                if (isDissolve(middle - reach, middle + reach)) addDissolve(middle - reach, middle + reach);
            }
        }
        return m_found;
    }

private:
    [[nodiscard]] const Glimpse& at(int index) const { return m_frames[index]; }
    [[nodiscard]] bool isWithin(int index, int other, double seconds) const {
        return index >= 0 && index < m_count && std::abs(index - other) < kTransitionReach / 2 &&
               std::abs(at(index).seconds - at(other).seconds) <= seconds;
    }

    void add(int first, int end) {
        m_found.push_back({first, end});
        std::fill(m_isTaken.begin() + first, m_isTaken.begin() + end, true);
    }

    /// The mismatch between a frame and the one before it.
    float step(int index) {
        if (m_steps[index] < 0) m_steps[index] = mismatch(at(index - 1), at(index));
        return m_steps[index];
    }

    /// The third largest nearby, which another cut or the two edges of a flash do not raise.
    /// If it `skipsOddFrames`, a step counts no more than one that passes over either of its frames.
    float usualStep(int index, bool skipsOddFrames) {
        constexpr int kNeighbours = 6;
        std::vector<float> steps(3, 0);
        for (int other = std::max(1, index - kNeighbours); other <= std::min(m_count - 1, index + kNeighbours);
             ++other) {
            if (other == index || m_isTaken[other] || m_isTaken[other - 1]) continue;
            float& size = steps.emplace_back(step(other));
            if (skipsOddFrames && other >= 2 && other + 1 < m_count)
                size = std::min({size, mismatch(at(other - 2), at(other)), mismatch(at(other - 1), at(other + 1))});
        }
        std::ranges::sort(steps, std::greater());
        return steps[2];
    }

    bool standsOut(int index) {
        constexpr float kPlainlyUnrelated = 0.35F;
        if (plainMismatch(at(index - 1), at(index)) <= 2 * kLeastCut || step(index) <= kLeastCut) return false;
        // Several flashes or glitches close by must not hide a plain cut.
        return step(index) > kLeastCut + kTimesOfUsual * usualStep(index, step(index) > kPlainlyUnrelated);
    }

    /// Whether two frames differ no more than frames so far apart do on either side of them.
    [[nodiscard]] bool isSameShot(int before, int after) const {
        const int distance = after - before;
        const float earlier = mismatch(at(std::max(0, before - distance)), at(before));
        const float later = mismatch(at(after), at(std::min(m_count - 1, after + distance)));
        return mismatch(at(before), at(after)) < 2 * kLeastCut + 1.3F * std::max(earlier, later);
    }

    /// The first frame after a flash that has begun by `index`, if the light is soon as it was at `before`.
    [[nodiscard]] std::optional<int> endOfFlash(int before, int index) const {
        constexpr float kLeastRise = 12;
        const float base = at(before).brightness;
        float peak = base;
        for (int after = before + 1; isWithin(after, before + 1, kLongestFlashSeconds); ++after) {
            const float now = at(after).brightness;
            if (after >= index && peak - base > kLeastRise && now - base < (peak - base) / 3) return after;
            peak = std::max(peak, now);
        }
        return std::nullopt;
    }

    /// Returns the last frame that it has dealt with.
    int addCutUnlessFlash(int index) {
        for (int before = index - 1; isWithin(before, index - 1, kLongestFlashSeconds); --before) {
            const std::optional<int> after = endOfFlash(before, index);
            if (after && isSameShot(before, *after)) return index;
        }
        // A glitch, or something that sweeps past the lens, gives the picture back.
        const float returned = step(index) * 0.4F;
        for (int after = index + 1; isWithin(after, index, kLongestFlashSeconds); ++after) {
            if (mismatch(at(index - 1), at(after)) < returned) return after;
        }
        for (int before = index - 2; isWithin(before, index - 1, kLongestFlashSeconds); --before) {
            if (mismatch(at(before), at(index)) < returned) return index;
        }
        add(index, index);
        return index;
    }

    /// A quick fade may turn before it is quite blank, and a logo may stay throughout.
    [[nodiscard]] bool isFadedOut(int index) const {
        const Glimpse& frame = at(index);
        if (frame.isBlank) return true;
        if (frame.contrast > 6 || (frame.brightness > 34 && frame.brightness < 216)) return false;
        const auto risesTowards = [&](int direction) {
            for (int other = index; isWithin(other, index, kLongestFadeSeconds / 2); other += direction) {
                if (at(other).contrast > 6 * std::max(frame.contrast, 1.5F)) return true;
            }
            return false;
        };
        return risesTowards(-1) && risesTowards(1);
    }

    /// From a faded-out frame, the nearest one in that direction that has its full light. It may lie past the end.
    [[nodiscard]] int endOfRamp(int faded, int direction) const {
        const bool isWhite = at(faded).brightness > 128;
        const auto level = [&](int index) {
            return at(index).contrast + (isWhite ? -1.F : 1.F) * at(index).brightness;
        };
        int index = faded + direction;
        while (isWithin(index + direction, faded, kLongestFadeSeconds)) {
            const float usual = (level(index) - level(faded)) / static_cast<float>(std::abs(index - faded));
            const float least = std::max(0.15F, 0.35F * usual);
            // One frame may stall, as where the rate was converted.
            const bool risesAfter = isWithin(index + 2 * direction, faded, kLongestFadeSeconds) &&
                                    level(index + 2 * direction) - level(index) > 2.5F * least;
            if (level(index + direction) - level(index) < least && !risesAfter) break;
            index += direction;
        }
        return index;
    }

    /// Returns the last frame that it has dealt with.
    int addFade(int first) {
        int last = first;
        while (last + 1 < m_count && isFadedOut(last + 1)) ++last;
        const int before = endOfRamp(first, -1);
        const int after = endOfRamp(last, 1);
        const bool isBrief = before >= 0 && after < m_count && first - before <= 2 &&
                             isWithin(last, first, kLongestFlashSeconds * 0.6) &&
                             isWithin(after, first, 2 * kLongestFlashSeconds);
        if (!isBrief || !isSameShot(before, after)) add(before + 1, after);
        return last;
    }

    /// In a dissolve each frame is a mixture of the two ends, and the middle has only about half their detail.
    [[nodiscard]] bool isDissolve(int first, int last) const {
        constexpr float kMostDetail = 0.78F;
        constexpr float kMostResidue = 0.36F;
        constexpr float kLeastMismatch = 0.2F;
        const Glimpse& from = at(first);
        const Glimpse& to = at(last);
        const Glimpse& middle = at((first + last) / 2);
        if (middle.detail > kMostDetail * (from.detail + to.detail) / 2) return false;
        if (std::find(m_isTaken.begin() + first, m_isTaken.begin() + last + 1, true) != m_isTaken.begin() + last + 1)
            return false;
        const Mixture half = mixtureOf(middle, from, to);
        if (half.residue > kMostResidue || std::abs(half.share - 0.5F) > 0.15F) return false;
        // Motion can pass for a mixture of the ends, but has more detail than one. A blur has less.
        const float mixed = std::pow(1 - half.share, 2.F) * from.detail + std::pow(half.share, 2.F) * to.detail;
        if (middle.detail > 1.45F * mixed || middle.detail < 0.7F * mixed) return false;
        for (int index = first + 1; index <= last; ++index) {
            const float gained = mixtureOf(at(index), from, to).share - mixtureOf(at(index - 1), from, to).share;
            if (gained > 0.45F || gained < -0.05F) return false;
        }
        return mismatch(from, to) > kLeastMismatch;
    }

    /// The dissolve reaches as far as frames go on changing from the one picture towards the other.
    void addDissolve(int first, int last) {
        const int middle = (first + last) / 2;
        for (int round = 0; round < 3 && last - first >= 2; ++round) {
            const Glimpse& from = at(first);
            const Glimpse& to = at(last);
            const auto share = [&](int index) { return mixtureOf(at(index), from, to).share; };
            const int quarter = std::max(1, std::min(middle - first, last - middle) / 2);
            const float pace = (share(middle + quarter) - share(middle - quarter)) / static_cast<float>(2 * quarter);
            const auto endTowards = [&](int direction) {
                const auto gain = [&](int index, int frames) {
                    const int other = index + frames * direction;
                    if (!isWithin(other, middle, kLongestFadeSeconds) || m_isTaken[other]) return 0.0F;
                    return (share(other) - share(index)) / static_cast<float>(frames * direction);
                };
                int index = middle + direction;
                while (gain(index, 1) > 0.35F * pace ||
                       (gain(index, 2) > 0.45F * pace && !m_isTaken[index + direction]))
                    index += direction;
                return index;
            };
            if (pace <= 0) break;
            std::tie(first, last) = std::pair(endTowards(-1), endTowards(1));
        }
        add(first + 1, last);
    }

    std::span<const Glimpse> m_frames;
    int m_count;
    /// Negative until it is needed.
    std::vector<float> m_steps;
    std::vector<bool> m_isTaken;
    std::vector<Transition> m_found;
};

}  // namespace

std::vector<Transition> findTransitions(std::span<const Glimpse> frames) {
    return TransitionFinder(frames).find();
}

}  // namespace danlu
