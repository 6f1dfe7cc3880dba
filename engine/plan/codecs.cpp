#include "plan/codecs.h"

#include <ATen/core/grad_mode.h>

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

std::int64_t textEncodingBytes(const DeviceEncoders& encoders, const std::string& caption, std::int64_t count,
                               at::ScalarType type) {
    const auto peakWith = [&](std::size_t texts) {
        return peakOf([&] { encoders.captions(std::vector(texts, caption), {at::kMeta, type}); });
    };
    // Each further caption adds its own activations and nothing else.
    constexpr std::int64_t kMeasured = 2;
    if (count <= kMeasured) return peakWith(count);
    const std::int64_t measured = peakWith(kMeasured);
    return measured + (measured - peakWith(kMeasured - 1)) * (count - kMeasured);
}

std::int64_t mediaEncodingBytes(const DeviceEncoders& encoders, const Bucket& bucket, at::ScalarType type) {
    return peakOf([&] { encoders.media(bucket, {at::kMeta, type}); });
}

std::optional<Decoding> previewDecoding(const GenerationOutline& preview, at::ScalarType type, std::int64_t room) try {
    const double before = imaginedConvolutionFlops();
    const std::int64_t bytes = peakOf([&] { preview.imagineDecoding({at::kMeta, type}); }, room);
    return Decoding{bytes, imaginedConvolutionFlops() - before};
} catch (const c10::OutOfMemoryError&) {
    return std::nullopt;
}

}  // namespace danlu
