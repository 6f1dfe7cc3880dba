#include "dataset/scenes/scene_detection.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <algorithm>
#include <cmath>
#include <tuple>

#include "dataset/media/picture_source.h"
#include "dataset/media/probe.h"
#include "dataset/scenes/transitions.h"

namespace danlu {
namespace {

class Shrinker {
public:
    Glimpse shrink(AVFrame& picture, double seconds) {
        // Recorded calls and streams change size in mid-clip.
        if (const std::tuple shape(picture.width, picture.height, picture.format); !m_chain || shape != m_shape) {
            m_shape = shape;
            m_chain.emplace(picture, AVRational{1, 1},
                            "scale=flags=area:out_range=tv:w=" + std::to_string(Glimpse::kWidth) +
                                ":h=" + std::to_string(Glimpse::kHeight) + ",format=yuv420p");
        }
        m_chain->push(&picture);
        const ffmpeg::Picture small = m_chain->pull();
        if (!small) ffmpeg::require(AVERROR_BUG);
        Glimpse glimpse{.seconds = seconds};
        const auto copy = [&](int plane, std::uint8_t* target, int divisor) {
            const int width = Glimpse::kWidth / divisor;
            av_image_copy_plane(target, width, small->data[plane], small->linesize[plane], width,
                                Glimpse::kHeight / divisor);
        };
        copy(0, glimpse.luma.data(), 1);
        copy(1, glimpse.chroma.data(), 2);
        copy(2, &glimpse.chroma[Glimpse::kPixels / 4], 2);
        return glimpse;
    }

private:
    std::tuple<int, int, int> m_shape;
    std::optional<ffmpeg::FilterChain> m_chain;
};

/// Takes a video's frames one by one, and searches them in overlapping stretches.
class SceneCutter {
public:
    void add(Glimpse frame) {
        if (!m_frames.empty() && isRepeat(frame)) return;
        frame.measure();
        if (!frame.hasBlackEdges) {
            m_isLitToEdges.resize(std::max(m_isLitToEdges.size(), tickAt(frame.seconds) + 1));
            m_isLitToEdges[tickAt(frame.seconds)] = true;
        }
        m_frames.push_back(frame);
        if (std::ssize(m_frames) < kStretch) return;
        search(kStretch - kTransitionReach);
        m_frames.erase(m_frames.begin(), m_frames.end() - 2 * kTransitionReach);
        m_settled = kTransitionReach;
    }

    std::vector<FilePart> finish(double seconds) {
        // Anything shorter would train as a still, and is more often a remnant than a shot.
        constexpr double kShortestScene = 0.2;
        search(kStretch);
        if (m_gaps.empty()) return {};
        m_gaps.emplace_back(seconds, seconds);
        std::ranges::sort(m_gaps);
        std::vector<FilePart> scenes;
        double start = 0;
        for (const auto& [from, to] : m_gaps) {
            if (std::min(from, seconds) - start >= kShortestScene) scenes.push_back({start, std::min(from, seconds)});
            start = std::max(start, to);
        }
        return scenes;
    }

    [[nodiscard]] bool mayHaveBars(const FilePart& scene) const {
        const std::size_t end = std::min(tickAt(scene.toSeconds), m_isLitToEdges.size());
        for (std::size_t tick = tickAt(scene.fromSeconds) + 1; tick < end; ++tick) {
            if (m_isLitToEdges[tick]) return false;
        }
        return true;
    }

private:
    static constexpr int kStretch = 8 * kTransitionReach;

    /// In tenths of a second. A damaged time stamp must not decide how much memory is taken.
    static std::size_t tickAt(double seconds) { return static_cast<std::size_t>(std::clamp(seconds, 0.0, 1e6) * 10); }

    /// Animation and converted rates show a picture several times, which would make each real step stand out.
    [[nodiscard]] bool isRepeat(const Glimpse& frame) const {
        constexpr double kLongestHold = 0.15;
        constexpr float kMostNoise = 0.25F;
        const Glimpse& last = m_frames.back();
        return frame.seconds - last.seconds < kLongestHold && meanDifference(frame.luma, last.luma) < kMostNoise &&
               meanDifference(frame.chroma, last.chroma) < kMostNoise;
    }

    /// Keeps the transitions that touch the frames which are not settled yet, up to `end`.
    void search(int end) {
        const auto secondsAt = [&](int index) {
            return index < std::ssize(m_frames) ? m_frames[index].seconds : HUGE_VAL;
        };
        for (const Transition& each : findTransitions(m_frames)) {
            if (each.end < m_settled || each.first >= end) continue;
            // The next stretch sees how a long blank goes on.
            const bool goesOn = each.end == std::ssize(m_frames) && end < each.end;
            m_gaps.emplace_back(secondsAt(each.first), secondsAt(goesOn ? each.end - 1 : each.end));
        }
    }

    std::vector<Glimpse> m_frames;
    int m_settled = 0;
    /// The times that belong to no scene. A hard cut has no length.
    std::vector<std::pair<double, double>> m_gaps;
    std::vector<bool> m_isLitToEdges;
};

}  // namespace

std::vector<FilePart> detectScenes(const fs::path& file, const std::function<void(double)>& progress) {
    const std::unique_ptr<PictureSource> source = PictureSource::open(file, Decoding::Hasty);
    TimedPicture frame = firstPicture(*source, file);
    const double origin = frame.seconds;
    const Appearance look = source->appearance(*frame.picture);
    Shrinker shrinker;
    SceneCutter cutter;
    for (double latest = 0; frame.picture; frame = source->next()) {
        // Microseconds keep the file of splits readable. Times that step back, as in joined streams, stand still.
        latest = std::max(latest, std::round((frame.seconds - origin) * 1e6) / 1e6);
        cutter.add(shrinker.shrink(*frame.picture, latest));
        if (progress) progress(latest);
    }
    std::vector<FilePart> scenes = cutter.finish(source->extent().seconds);
    for (FilePart& scene : scenes) {
        if (!source->canSeek() || !cutter.mayHaveBars(scene)) continue;
        if (progress) progress(source->extent().seconds);
        scene.withinBars = findBars(file, look.width, look.height, scene.fromSeconds, scene.seconds());
    }
    return scenes;
}

}  // namespace danlu
