#include "models/families/opensora/defaults.h"

namespace danlu::opensora {

bool isMiniature(const DitConfig& config) {
    return config.width <= 384;
}

Json releasedTextEncoder() {
    return {{"model_type", "t5"}, {"d_model", 4096}, {"num_heads", 64}, {"d_ff", 10240}, {"num_layers", 24}};
}

Json jobDefaults(const DitConfig& config, bool fullFinetune) {
    // The makers' own for inference and for their last stage of training. Without the masks, a finetune would unlearn
    // how to continue pictures and clips.
    const Json masks{{"mask_no", 0.75},
                     {"mask_image_head", 0.025},
                     {"mask_image_tail", 0.025},
                     {"mask_image_head_tail", 0.05},
                     {"mask_image_random", 0.025},
                     {"mask_quarter_head", 0.025},
                     {"mask_quarter_tail", 0.025},
                     {"mask_quarter_head_tail", 0.05},
                     {"mask_quarter_random", 0.025}};
    Json settings{{"data.width", 426},
                  {"data.height", 240},
                  {"data.frames", 16},
                  {"data.fps", 8},
                  {"train.lora_rank", 32},
                  {"train.epochs", 64},
                  {"train.batch", 4},
                  {"train.learning_rate", fullFinetune ? 2e-5 : 1e-4},
                  {"train.warmup_steps", 20},
                  {"train.timestep_shift", 1},
                  {"train.caption_dropout", 0.1},
                  {"train.mask_ratios", masks},
                  {"train.save_every", 100},
                  {"preview.negative", ""},
                  {"preview.every", 200},
                  {"preview.steps", 100},
                  {"preview.guidance", 7},
                  {"preview.shift", 1}};
    if (isMiniature(config)) {
        settings.update({{"data.width", 64}, {"data.height", 64}, {"data.frames", 8}, {"train.steps", 1000}});
        settings.erase("train.epochs");
    }
    return settings;
}

}  // namespace danlu::opensora
