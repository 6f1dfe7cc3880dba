#include "importers/formats.h"
#include "importers/python_literals.h"

namespace danlu::setup {
namespace {

/// Its batches are per GPU, and `None` stands where a bucket only passes its clips on.
void convertBuckets(Conversion& conversion) {
    std::optional<Json> buckets = conversion.take("bucket_config");
    if (!buckets) return;
    for (Json& lengths : *buckets) {
        for (Json& rule : lengths) {
            if (!rule.is_array() || rule.size() != 2) continue;
            if (rule[1].is_null()) {
                rule.erase(1);
            } else if (rule[1].is_number_integer() && rule[1] <= kLargestCount) {
                rule[1] = rule[1].get<std::int64_t>() * conversion.gpus();
            }
        }
    }
    conversion.set("bucket_config", "data.bucket_config", *buckets);
    if (conversion.job().has("data.bucket_config")) {
        conversion.note(Message{"import.bucket_batches", {{"gpus", conversion.gpus()}}});
    }
}

void convertOpenSoraData(Conversion& conversion) {
    conversion.carry({{"dataset.data_path", "data.path"},
                      {"dataset.num_frames", "data.frames"},
                      {"dataset.frame_interval", "data.frame_interval"},
                      {"mask_ratios", "train.mask_ratios"}});
    const Json size = conversion.take("dataset.image_size").value_or(Json());
    if (size.is_array() && size.size() == 2 && !size[0].is_null()) {
        conversion.set("dataset.image_size", "data.height", size[0]);
        conversion.set("dataset.image_size", "data.width", size[1]);
    }
    convertBuckets(conversion);
    // An epoch has one sample of each clip, which a table of buckets sees to by itself.
    if (!conversion.job().has("data.bucket_config")) conversion.job().set("data.windows", 1);
    if (const auto perGpu = conversion.takeCount("batch_size")) conversion.setBatch("batch_size", *perGpu, 1);
}

/// Open-Sora has one flag for each, and no planner. Keeping "off" would keep the reason that its jobs do not fit.
void convertOpenSoraMemory(Conversion& conversion) {
    conversion.omitAll({"plugin", "grad_checkpoint", "sp_size"}, Message{"import.planner_chooses"});
    conversion.carryChoice("dtype", "train.precision", {{"bf16", "bf16"}, {"fp16", "fp16"}, {"fp32", "fp32"}});
}

}  // namespace

bool isOpenSoraConfig(const Json& config) {
    const Json model = config.value("model", Json());
    return config.contains("bucket_config") ||
           (model.is_object() && model.contains("type") && config.contains("text_encoder") && config.contains("vae"));
}

void offerOpenSoraConfig(Conversion& conversion, const std::string& text) {
    const auto [config, skippedLines] = readPythonAssignments(text);
    conversion.offerAll(config, {"bucket_config", "mask_ratios"});
    if (!skippedLines.empty()) conversion.note(Message{"import.lines_skipped", {{"lines", skippedLines}}});
}

void convertOpenSoraCommand(Conversion& conversion, const Invocation& invocation) {
    // Without its config, the command says next to nothing of the job.
    offerOpenSoraConfig(conversion, conversion.readRequired(invocation.argument));
    conversion.rename("--ckpt_path", "model.from_pretrained");
    conversion.rename("--data_path", "dataset.data_path");
    for (const std::string key : {"seed", "batch_size", "outputs", "lr", "wandb"}) conversion.rename("--" + key, key);
    convertOpenSora(conversion);
}

void convertOpenSora(Conversion& conversion) {
    if (const auto type = conversion.takeText("model.type"); type && !type->starts_with("STDiT2")) {
        conversion.refuse({"import.kind.opensora", {{"name", *type}}});
    }
    conversion.job().set("train.method", "full");
    conversion.carry({{"model.from_pretrained", "model.path"},
                      {"vae.from_pretrained", "model.components.vae"},
                      {"text_encoder.from_pretrained", "model.components.text_encoder"},
                      {"outputs", "output"},
                      {"seed", "seed"},
                      {"lr", "train.learning_rate"},
                      {"grad_clip", "train.max_grad_norm"},
                      {"epochs", "train.epochs"},
                      {"ckpt_every", "train.save_every"}});
    convertOpenSoraData(conversion);
    convertOpenSoraMemory(conversion);
    conversion.omitAll({"model.qk_norm", "model.input_sq_size", "model.enable_", "vae.", "text_encoder.", "scheduler.",
                        "dataset.type", "dataset.transform_name", "num_workers", "num_bucket_build_workers"},
                       Message{"import.handled"});
    conversion.omitAll({"wandb", "log_every"}, Message{"import.logging"});
}

}  // namespace danlu::setup
