#include "plan/other_work/codec_costs.h"

#include <algorithm>
#include <map>
#include <set>

#include "nn/device.h"
#include "nn/shape_kernels.h"
#include "plan/codecs.h"

namespace danlu {

int encodingsNeededBy(const Sample& sample) {
    return sample.picture && sample.picture->flip > 0 ? 2 : 1;
}

EncoderCosts measureEncoders(const PlanContext& context) {
    if (!context.encoding.onDevice) return {};
    const ImaginedGpu card(context.computeCapability());
    const std::int64_t ranks = std::ssize(context.request->devices);
    const std::int64_t texts = std::ssize(std::set(context.captions.begin(), context.captions.end()));
    const std::int64_t perPass = std::min<std::int64_t>(kTextsPerPass, (texts + ranks - 1) / ranks);
    const std::string& longest = context.captionRange.longest;
    Bucket largest = context.demand.training.front().bucket;
    if (context.demand.validation && context.demand.validation->bucket.cost() > largest.cost()) {
        largest = context.demand.validation->bucket;
    }
    // An encoder takes a few frames at a time, so a large picture may need more than a long clip.
    const Bucket widest = std::ranges::max(context.demand.training, {}, [](const Load& load) {
                              return load.bucket.height * load.bucket.width;
                          }).bucket;
    std::int64_t media = 0;
    const double flopsBefore = imaginedConvolutionFlops();
    std::int64_t pixels = 0;
    for (const Bucket& bucket : std::set{largest, widest}) {
        pixels += pixelsIn(bucket);
        media = std::max(media, mediaEncodingBytes(*context.encoding.onDevice, bucket, context.type));
    }
    const double flopsPerPixel = (imaginedConvolutionFlops() - flopsBefore) / static_cast<double>(pixels);
    return {textEncodingBytes(*context.encoding.onDevice, longest, perPass, context.type), media, flopsPerPixel};
}

double measureDecoding(const PlanContext& context, Plan& plan) {
    plan.codecs.decoding.assign(plan.budget.devices.size(), 0);
    if (!context.demand.preview || !context.demand.preview->imagineDecoding) return 0;
    plan.codecs.decodes = true;
    const ImaginedGpu card(context.computeCapability());
    const GenerationOutline& preview = *context.demand.preview;
    const Decoding whole = previewDecoding(preview, context.type, MemoryAccount::kUnlimited).value_or(Decoding());
    std::map<std::int64_t, std::int64_t> byRoom;
    for (int rank = 0; rank < std::ssize(plan.budget.devices); rank += plan.chosen.strategy.sequence) {
        const std::int64_t room =
            std::max<std::int64_t>(0, plan.budget.roomForTensors(rank, plan.chosen.strategy.sequence) -
                                          plan.chosen.footprints[rank].peakWith({}));
        const auto [known, isNew] = byRoom.try_emplace(room, whole.bytes);
        if (isNew && whole.bytes > room) {
            known->second = previewDecoding(preview, context.type, room).value_or(Decoding()).bytes;
        }
        plan.codecs.decoding[rank] = known->second;
    }
    return whole.flops;
}

}  // namespace danlu
