#include "tasks/video/denoising.h"

#include "nn/shape_kernels.h"

namespace danlu {

void denoiseAll(const VideoModel& model, const VideoSampling& settings, const DenoisingInputs& inputs,
                at::ScalarType type, Rank& rank, Executor& executor, const Progress& progress,
                const DeliverVideo& deliver) {
    const Unit result = model.result();
    const int prompts = static_cast<int>(inputs.prompts.size());
    const int waves = (prompts + rank.teams() - 1) / rank.teams();
    const std::int64_t passesPerWave = std::int64_t{settings.steps} * model.passesPerStep(settings);
    std::int64_t passes = 0;
    const Denoise denoise = [&](TensorMap pass, int expert) {
        if (rank.index() == 0) progress(passes++, waves * passesPerWave);
        rank.setActivity("preview");
        return executor.infer({std::move(pass), expert, /*generates=*/true}, result);
    };
    for (int wave = 0; wave < waves; ++wave) {
        // A group with no prompt of its own repeats the last one, since sharded weights need it in every pass.
        const int own = wave * rank.teams() + rank.team();
        TensorMap prompt = inputs.prompts[std::min(own, prompts - 1)];
        prompt.insert(inputs.start.begin(), inputs.start.end());
        const Latents latents =
            model.sample(denoise, inputs.noise, prompt, inputs.negative, settings, {rank.device, type});
        if (own >= prompts || rank.sequence.member() != 0) continue;
        Tensor video;
        Tensor sound;
        // The CPU can stand in, so no plan has to leave room for the decoder.
        rank.onDeviceOrCpu([&](at::Device device) {
            video = model.decode(latents.picture.to(device), {device, type});
            if (latents.sound.defined()) sound = model.soundCodec()->decode(latents.sound.to(device), {device, type});
        });
        rank.onHost([&] { deliver(own, video, sound); });
    }
    if (rank.index() == 0) progress(passes, passes);
}

GenerationOutline::Work imagineDenoising(const VideoModel& model, VideoSampling settings, const TensorMap& caption,
                                         bool hasStart, const Placement& placement) {
    // By its third step, a sampler holds all the history that it ever will.
    settings.steps = std::min(settings.steps, 3);
    TensorMap prompt = caption;
    const Frames start{1, settings.height, settings.width};
    if (hasStart) prompt.merge(model.encodeStart(start, settings.frames, placement));
    // The media's placeholder has what the text encoder makes of a start image.
    if (hasStart && model.textsReadStart()) prompt.merge(model.placeholder(settings.size(), {}).media);
    return [&model, settings, prompt, caption, placement](Rank& rank, Executor& executor) {
        // All passes are alike, so after the first, a tensor of the size that it added stands for the network.
        std::int64_t passBytes = 0;
        TensorMap results;
        const Denoise denoise = [&](TensorMap inputs, int expert) {
            if (!results.empty()) {
                std::ignore = rank.allocate(passBytes, at::kByte);
                inputs.clear();
                TensorMap again;
                for (const auto& [name, result] : results) again[name] = at::empty(result.sizes(), result.options());
                return again;
            }
            const std::int64_t before = rank.liveBytes();
            TensorMap first = executor.infer({std::move(inputs), expert, /*generates=*/true}, model.result());
            passBytes = rank.peakBytes() - before;
            for (const auto& [name, result] : first) results[name] = standIn(result.sizes(), result.scalar_type());
            return first;
        };
        const Latents noise = model.noiseFor(settings.size(), Random(0), at::kMeta);
        std::ignore = model.sample(denoise, noise, prompt, caption, settings, placement);
    };
}

}  // namespace danlu
