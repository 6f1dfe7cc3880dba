#include "runner/resume.h"

#include "job/error.h"
#include "weights/checksum.h"

namespace danlu {

Json jobIdentity(const JobSetup& setup) {
    Json identity{{"model.path", fingerprint(*setup.model->trainable().weights)},
                  {"train.method", setup.file.at("train.method")}};
    if (setup.file.has("train.part")) identity["train.part"] = setup.file.at("train.part");
    if (const std::optional<LoraSettings>& lora = setup.job.lora) {
        identity["train.lora_rank"] = lora->rank;
        identity["train.lora_alpha"] = lora->alpha;
        identity["train.lora_targets"] = lora->targets;
    }
    return identity;
}

void requireSameIdentity(const Json& saved, const Json& current, const fs::path& folder) {
    for (const auto& [key, value] : current.items()) {
        if (!saved.contains(key) || saved.at(key) == value) continue;
        // Another part has other weights, but the part is what to change back.
        if (key == "model.path" && saved.value("train.part", "") != current.value("train.part", "")) continue;
        if (key == "model.path") throw InputError("resume_other_model", {{"path", folder.string()}});
        throw InputError(
            "resume_setting_changed",
            {{"path", folder.string()}, {"key", key}, {"was", toLine(saved.at(key))}, {"now", toLine(value)}});
    }
}

std::string datasetFingerprint(std::span<const Sample> samples) {
    std::string all;
    for (const Sample& sample : samples) all += toLine({sample.content, sample.caption, sample.repeats});
    return checksumOf(all);
}

}  // namespace danlu
