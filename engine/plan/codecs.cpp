#include "plan/codecs.h"

#include <ATen/core/grad_mode.h>

#include "models/api/video_model.h"
#include "nn/shape_kernels.h"
#include "parallel/ranks/rank.h"

namespace danlu {
namespace {

std::int64_t peakOf(const std::function<void()>& work, std::int64_t capacity = MemoryAccount::kUnlimited) {
    const Rank rank = Rank::imagine(1, 1);
    rank.memory->setCapacity(capacity);
    const ChargeTo account(rank.memory);
    const at::NoGradGuard unrecorded;
    work();
    return rank.peakBytes();
}

}  // namespace

std::int64_t textEncodingBytes(const Model& model, const std::string& caption, std::int64_t count,
                               at::ScalarType type) {
    const auto peakWith = [&](std::size_t texts) {
        return peakOf(
            [&] { std::ignore = model.as<VideoModel>().encodeTexts(std::vector(texts, caption), {at::kMeta, type}); });
    };
    // Each further caption adds its own activations and nothing else.
    constexpr std::int64_t kMeasured = 2;
    if (count <= kMeasured) return peakWith(count);
    const std::int64_t measured = peakWith(kMeasured);
    return measured + (measured - peakWith(kMeasured - 1)) * (count - kMeasured);
}

std::int64_t mediaEncodingBytes(const Model& model, const Bucket& bucket, at::ScalarType type) {
    const Frames withoutPixels{bucket.frames, bucket.height, bucket.width, 1};
    return peakOf([&] { std::ignore = model.as<VideoModel>().encodeMedia(withoutPixels, {at::kMeta, type}); });
}

std::optional<Decoding> previewDecoding(const Model& model, const SamplingSettings& settings, at::ScalarType type,
                                        std::int64_t room) try {
    Shape shape = model.as<VideoModel>().noiseShape({settings.frames, settings.height, settings.width});
    shape.insert(shape.begin(), 1);
    const auto decode = [&] {
        std::ignore = model.as<VideoModel>().decode(at::empty(shape, at::kMeta), {at::kMeta, type});
    };
    const double before = imaginedConvolutionFlops();
    const std::int64_t bytes = peakOf(decode, room);
    return Decoding{bytes, imaginedConvolutionFlops() - before};
} catch (const c10::OutOfMemoryError&) {
    return std::nullopt;
}

}  // namespace danlu
