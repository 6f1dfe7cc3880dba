#include "models/families/wan/defaults.h"

namespace danlu::wan {
namespace {

/// The makers' own, from wan/configs/shared_config.py in Wan-Video/Wan2.1 (Apache-2.0).
constexpr const char* kNegativePrompt =
    "色调艳丽，过曝，静态，细节模糊不清，字幕，风格，作品，画作，画面，静止，整体发灰，最差质量，低质量，"
    "JPEG压缩残留，丑陋的，残缺的，多余的手指，画得不好的手部，画得不好的脸部，畸形的，毁容的，形态畸"
    "形的肢体，手指融合，静止不动的画面，杂乱的背景，三条腿，背景人很多，倒着走";

Json miniatureDefaults(bool fullFinetune) {
    return {{"data.width", 64},          {"data.height", 64},
            {"data.frames", 9},          {"data.fps", 16},
            {"train.lora_rank", 16},     {"train.steps", 200},
            {"train.batch", 4},          {"train.learning_rate", fullFinetune ? 2e-4 : 1e-3},
            {"train.timestep_shift", 3}, {"train.save_every", 100},
            {"preview.negative", ""},    {"preview.every", 50},
            {"preview.steps", 20},       {"preview.guidance", 2},
            {"preview.shift", 3}};
}

/// Sizes, guidance and the previews' shifts are the makers'. The epochs and the LoRA's rate are those of musubi-tuner's
/// example.
Json releaseDefaults(const PipelineConfig& config, bool fullFinetune) {
    Json settings{{"data.width", 832},        {"data.height", 480},
                  {"data.frames", 81},        {"data.fps", 16},
                  {"train.lora_rank", 32},    {"train.epochs", 16},
                  {"train.batch", 2},         {"train.learning_rate", fullFinetune ? 1e-5 : 2e-4},
                  {"train.warmup_steps", 10}, {"train.timestep_shift", 5},
                  {"train.save_every", 100},  {"preview.negative", kNegativePrompt},
                  {"preview.every", 200},     {"preview.steps", 30},
                  {"preview.guidance", 5},    {"preview.shift", 5}};
    const Experts experts = config.kind.experts;
    if (config.kind.holdsFirstFrame) {
        settings.update({{"data.width", 1280}, {"data.height", 704}, {"data.frames", 121}, {"data.fps", 24}});
    } else if (config.imageEncoder && config.is720p) {
        settings.update({{"data.width", 1280}, {"data.height", 720}});
    } else if (config.transformer.readsStartLatents()) {
        settings.update(experts == Experts::None ? Json{{"preview.shift", 3}} : Json{{"preview.guidance", 3.5}});
    } else if (experts != Experts::None) {
        settings.update({{"preview.shift", 12}, {"preview.guidance", 4}, {"preview.low_noise_guidance", 3}});
    }
    return settings;
}

}  // namespace

Json jobDefaults(const PipelineConfig& config, bool fullFinetune) {
    Json settings = sizeName(config.transformer) == "miniature" ? miniatureDefaults(fullFinetune)
                                                                : releaseDefaults(config, fullFinetune);
    // The result is to serve with a start image and without.
    if (config.kind.holdsFirstFrame) settings["train.mask_ratios"] = {{"mask_no", 0.5}, {"mask_image_head", 0.5}};
    if (config.kind.experts == Experts::LowNoise) settings["train.timestep_max"] = config.boundary * 1000;
    if (config.kind.experts == Experts::HighNoise) {
        // It has never learnt to finish a video.
        settings.update({{"train.timestep_min", config.boundary * 1000}, {"preview.every", 0}});
    }
    return settings;
}

}  // namespace danlu::wan
