#include "train/generation.h"

#include "base/error.h"

namespace danlu {

Bucket legalSize(const SamplingSettings& settings, const Geometry& geometry) {
    const auto side = [&](int wanted) { return std::max(1, wanted / geometry.sideMultiple) * geometry.sideMultiple; };
    const int frames = (settings.frames - 1) / geometry.frameStride * geometry.frameStride + 1;
    return {frames, side(settings.height), side(settings.width)};
}

std::optional<Frames> readStartImage(const SamplingSettings& settings, const VideoModel& model) {
    if (settings.image.empty()) {
        if (model.startImage() == StartImage::Required) throw InputError("start_image_needed");
        return std::nullopt;
    }
    if (model.startImage() == StartImage::Unused) {
        throw InputError("start_image_unused", {{"path", settings.image.string()}});
    }
    const Bucket size = legalSize(settings, model.geometry());
    return decodeFrames(settings.image, {1, size.height, size.width}, 0);
}

Tensor seededNoise(const VideoModel& model, const SamplingSettings& settings) {
    return Random(settings.seed).normal(model.noiseShape(legalSize(settings, model.geometry())));
}

void generate(const Generation& generation, const VideoModel& model, Executor& executor, const Rank& rank) {
    const Placement placement{rank.device, generation.computeType};
    const Unit result = model.result();
    const int prompts = static_cast<int>(generation.prompts.size());
    const int waves = (prompts + rank.teams() - 1) / rank.teams();
    const std::int64_t passesPerWave = generation.settings.steps * model.passesPerStep(generation.settings);
    std::int64_t passes = 0;
    const Denoise denoise = [&](TensorMap inputs, int expert) {
        if (rank.index() == 0) generation.progress(passes++, waves * passesPerWave);
        rank.setActivity("preview");
        return executor.infer({std::move(inputs), expert}, result);
    };
    for (int wave = 0; wave < waves; ++wave) {
        // A team with no prompt of its own repeats the last one, since sharded weights need it in every pass.
        const int own = wave * rank.teams() + rank.team();
        TensorMap prompt = generation.prompts[std::min(own, prompts - 1)];
        prompt.insert(generation.start.begin(), generation.start.end());
        const Tensor latents =
            model.sample(denoise, generation.noise, prompt, generation.negative, generation.settings, placement);
        if (own >= prompts || rank.sequence.member() != 0) continue;
        Tensor video;
        // No plan has to leave room for the decoder.
        rank.onDeviceOrCpu(
            [&](at::Device device) { video = model.decode(latents.to(device), {device, placement.type}); });
        rank.onHost([&] { generation.deliver(own, video); });
    }
    if (rank.index() == 0) generation.progress(passes, passes);
}

Frames toFrames(const Tensor& video_CTHW, double fps) {
    const Tensor bytes =
        ((video_CTHW + 1) * 127.5).round_().clamp_(0, 255).to(at::kByte).permute({1, 2, 3, 0}).contiguous();
    const std::span pixels(bytes.const_data_ptr<std::uint8_t>(), bytes.numel());
    const auto size = [&](int dim) { return static_cast<int>(bytes.size(dim)); };
    return {size(0), size(1), size(2), fps, {pixels.begin(), pixels.end()}};
}

}  // namespace danlu
