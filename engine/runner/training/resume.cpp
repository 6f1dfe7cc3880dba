#include "runner/training/resume.h"

#include "base/error.h"
#include "job/safekeeping.h"
#include "job/settings.h"
#include "models/api/model_files.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

/// Without the keys that only say how the file was saved.
Json meaningOf(const Json& config) {
    Json kept = Json::object();
    for (const auto& [key, value] : config.items()) {
        const bool isAboutSaving = key.starts_with('_') || key.ends_with("_version") || key.ends_with("dtype") ||
                                   key.ends_with("_path") || key == "use_cache";
        if (!isAboutSaving) kept[key] = value;
    }
    return kept;
}

}  // namespace

Json jobIdentity(const JobSetup& setup) {
    Json identity{{"model.path", fingerprint(*setup.model->trainable().weights)},
                  {"train.method", setup.file.at("train.method")}};
    if (setup.file.has("train.part"))
        identity["train.part"] = setup.part ? Json(setup.part->name) : setup.file.at("train.part");
    if (setup.file.has("model.variant")) identity["model.variant"] = setup.file.at("model.variant");
    const ModelFiles& files = setup.model->files();
    if (files.has(kTransformer)) identity["model.config"] = meaningOf(files.config(kTransformer));
    // Frozen networks that go into the export may be another job's result, and so may have changed.
    if (setup.task.exporter->traits().holdsFrozenNetworks) {
        for (const auto& [key, part] : files.parts) identity["model.networks"][key] = fingerprint(*files.weights(key));
    }
    if (const std::optional<fs::path>& helper = setup.job.helperLora;
        findSetting("train.helper_lora").appliesTo(setup.model->medium()))
        identity["train.helper_lora"] = helper ? contentsChecksum(*helper) : kNoHelperLora;
    if (const std::optional<AdapterSettings>& adapter = setup.job.adapter) {
        identity["train.lora_rank"] = adapter->rank;
        identity["train.lora_alpha"] = adapter->alpha;
        identity["train.lora_targets"] = adapter->targets;
        if (adapter->kind == AdapterKind::Lokr) identity["train.lokr_factor"] = adapter->factor;
    }
    // AdamW, in either format, goes without saying.
    if (setup.job.optimizer.kind != OptimizerKind::AdamW) identity["train.optimizer"] = nameOf(setup.job.optimizer);
    return identity;
}

void requireSameIdentity(Json saved, Json current, const fs::path& folder) {
    for (Json* identity : {&saved, &current}) identity->emplace("train.optimizer", nameOf(OptimizerSettings()));
    const auto differs = [](const Json& was, const Json& now, const std::string& key) {
        return was.contains(key) && now.contains(key) && was.at(key) != now.at(key);
    };
    // Causes go before what follows from them: another part has other weights, and alpha follows the rank.
    std::vector<std::string> keys{"train.part", "model.path", "train.method", "train.lora_rank"};
    for (const auto& entry : current.items()) keys.push_back(entry.key());
    for (const std::string& key : keys) {
        if (key == "model.config" || !differs(saved, current, key)) continue;
        if (key == "model.path" || key == "model.networks")
            throw InputError("resume_other_model", {{"path", folder.string()}});
        throw InputError("resume_setting_changed", {{"path", folder.string()},
                                                    {"key", key},
                                                    {"was", toLine(saved.at(key))},
                                                    {"now", toLine(current.at(key))}});
    }
    const Json was = saved.value("model.config", Json::object());
    const Json now = current.value("model.config", Json::object());
    for (const auto& [key, value] : now.items()) {
        if (!differs(was, now, key)) continue;
        throw InputError(
            "resume_config_changed",
            {{"path", folder.string()}, {"key", key}, {"was", toLine(was.at(key))}, {"now", toLine(value)}});
    }
}

std::string datasetFingerprint(std::span<const Sample> samples) {
    std::string all;
    for (const Sample& sample : samples) {
        all += toLine({sample.content, sample.caption, sample.repeats});
        if (sample.picture) all += sample.picture->encodedMask.content;
        if (!sample.variants) continue;
        for (const CaptionVariant& variant : *sample.variants) all += checksumOf(variant.text);
    }
    return checksumOf(all);
}

}  // namespace danlu
