#pragma once

#include <numbers>

#include "dataset/sound/sound.h"
#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"

namespace danlu::test {

/// Makes the SmallJob that owns `scratch` a job for the miniature CosyVoice of this version, on seven recordings of two
/// speakers. They last from `seconds` to twice as long.
inline void writeVoiceJob(Scratch& scratch, int version, double seconds = 1) {
    constexpr int kRate = 22050;
    constexpr int kRecordings = 7;
    std::string list;
    for (int index = 0; index < kRecordings; ++index) {
        const auto length = std::llround(kRate * seconds * (1 + index * index / 36.0));
        const Tensor times = at::arange(length) * (2 * std::numbers::pi / kRate);
        const Tensor wave =
            (times * (120 + 30 * index + 2 * times)).sin() * 0.3 + Random(index).normal({length}) * 0.05;
        const fs::path file = scratch / "voices" / c10::str(index, ".wav");
        makeFolder(file.parent_path());
        writeWav(file, {kRate, {wave.const_data_ptr<float>(), wave.const_data_ptr<float>() + length}});
        list +=
            c10::str(file.string(), index % 3 == 0 ? "|小丹|zh|你好" : "|Lu|en|the fox", std::string(index, 'o'), "\n");
    }
    scratch.write("voices/lines.list", list);
    JobFile job(scratch.path());
    job.fill({{"output", "out"},
              {"model.path", goldenFile(c10::str("cosyvoice/v", version)).string()},
              {"data.path", "voices/lines.list"},
              {"train.batch", 3},
              {"train.lora_rank", 4},
              {"train.lora_alpha", 2},
              {"validation.share", 0},
              {"parallel.devices", "cpu:2"},
              {"preview.every", 0},
              {"preview.steps", 2},
              {"preview.max_tokens", 8}});
    scratch.write("job.toml", job.toToml());
}

}  // namespace danlu::test
