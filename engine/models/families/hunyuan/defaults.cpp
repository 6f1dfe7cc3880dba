#include "models/families/hunyuan/defaults.h"

namespace danlu::hunyuan {

Json jobDefaults(const DitConfig& config, bool isFast, bool fullFinetune) {
    Json settings{{"data.width", 848},
                  {"data.height", 480},
                  {"data.frames", 49},
                  {"data.fps", 24},
                  {"train.lora_rank", 32},
                  // All that can be adapted but the modulation, which sees one vector for each sample.
                  {"train.lora_targets",
                   {"img_attn_qkv", "img_attn_proj", "img_mlp", "txt_attn_qkv", "txt_attn_proj", "txt_mlp", "linear1",
                    "linear2"}},
                  {"train.epochs", 16},
                  {"train.batch", 2},
                  {"train.learning_rate", fullFinetune ? 1e-5 : 2e-4},
                  {"train.warmup_steps", 10},
                  {"train.timestep_shift", 7},
                  // Sampling never runs the network without a caption.
                  {"train.caption_dropout", 0},
                  {"train.save_every", 100},
                  {"preview.negative", ""},
                  {"preview.every", 200},
                  {"preview.steps", isFast ? 6 : 30},
                  {"preview.guidance", 6},
                  {"preview.shift", isFast ? 17 : 7}};
    if (isMiniature(config)) {
        settings.update({{"data.width", 64},
                         {"data.height", 64},
                         {"data.frames", 9},
                         {"train.lora_rank", 8},
                         {"train.steps", 200},
                         {"train.batch", 4},
                         {"train.learning_rate", fullFinetune ? 1e-5 : 1e-4},
                         {"train.warmup_steps", 20}});
        settings.erase("train.epochs");
    }
    return settings;
}

}  // namespace danlu::hunyuan
