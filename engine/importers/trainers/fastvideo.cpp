#include <algorithm>

#include "base/error.h"
#include "importers/documents.h"
#include "importers/formats.h"

namespace danlu::setup {
namespace {

/// Of the VAEs of both HunyuanVideo and Wan.
constexpr int kFramesPerLatent = 4;

void refuseOtherTraining(Conversion& conversion, const std::string& script) {
    const std::string name = fs::path(script).stem();
    if (mentions(name, "distill") || conversion.has("--dmd_denoising_steps")) {
        conversion.refuse(Message{"import.kind.distillation"});
    }
    if (conversion.takeNumber("--VSA_sparsity").value_or(0) > 0) conversion.refuse(Message{"import.kind.sparse"});
    const bool isOtherPipeline =
        name.ends_with("_pipeline") && !(name.starts_with("wan") && name.ends_with("_training_pipeline"));
    if (isOtherPipeline) conversion.refuse({"import.kind.method", {{"name", name}}});
}

/// FastVideo trains on clips that another command has encoded. That command, or the list that it read, has the clips.
void findOriginalClips(Conversion& conversion, const std::vector<Json>& encodings) {
    for (const Json& options : encodings) {
        if (const Json list = options.value("--data_merge_path", Json()); list.is_string()) {
            return conversion.setPath("--data_merge_path", "data.path", list);
        }
    }
    const fs::path encoded = conversion.job().values().value("data.path", "");
    for (const fs::path& folder : {encoded, encoded.parent_path()}) {
        if (folder.empty() || !isPresent(folder / "merge.txt")) continue;
        return conversion.job().set("data.path", (folder / "merge.txt").string());
    }
    conversion.note(Message{"import.fastvideo_latents"});
}

/// FastVideo's own choice, or the setup's, under the names that Danlu's networks have.
std::vector<std::string> loraTargets(Conversion& conversion, bool isHunyuan) {
    std::vector<std::string> targets = conversion.takeList("--lora_target_modules");
    if (targets.empty()) {
        conversion.note(Message{isHunyuan ? "import.fastvideo_hunyuan_targets" : "import.fastvideo_targets"});
        if (isHunyuan) return {"img_attn_qkv", "img_attn_proj", "linear1"};
        return {"to_q", "to_k", "to_v", "to_out"};
    }
    std::ranges::replace(targets, std::string("ffn.fc_in"), "ffn.0");
    std::ranges::replace(targets, std::string("ffn.fc_out"), "ffn.2");
    if (isHunyuan &&
        std::erase_if(targets, [](const std::string& name) { return name.starts_with("self_attn_"); }) > 0) {
        conversion.note(Message{"import.hunyuan_refiner"});
    }
    return targets;
}

void convertFastVideoData(Conversion& conversion, const std::vector<Json>& encodings) {
    conversion.carry({{"--data_json_path", "data.path"},
                      {"--data_path", "data.path"},
                      {"--num_width", "data.width"},
                      {"--num_height", "data.height"},
                      {"--num_frames", "data.frames"}});
    findOriginalClips(conversion, encodings);
    // FastVideo encodes one stretch of each clip.
    conversion.job().set("data.windows", 1);
    // Training cuts each clip to this many latents; --num_frames is only the length of previews.
    const std::optional<int> latents = conversion.takeCount("--num_latent_t");
    if (!latents) return;
    const double frames = (*latents - 1.0) * kFramesPerLatent + 1;
    const Json previewFrames = conversion.job().values().value("data.frames", Json(frames));
    conversion.set("--num_latent_t", "data.frames", frames);
    if (previewFrames == frames) return;
    conversion.set("--num_frames", "preview.frames", previewFrames);
    conversion.note(Message{"import.latent_frames", {{"latents", *latents}, {"frames", frames}}});
}

void convertLora(Conversion& conversion, bool isLora) {
    const std::string model = conversion.takeText("--model_type").value_or("") + " " +
                              fs::path(conversion.job().values().value("model.path", "")).filename().string();
    if (mentions(model, "mochi")) conversion.refuse({"import.kind.model", {{"name", "Mochi"}}});
    conversion.job().set("train.method", isLora ? "lora" : "full");
    if (!isLora) return conversion.omitAll({"--lora_"}, {"import.unused", {{"format", "FastVideo"}}});
    conversion.carry({{"--lora_rank", "train.lora_rank"}, {"--lora_alpha", "train.lora_alpha"}});
    conversion.set("--lora_target_modules", "train.lora_targets", loraTargets(conversion, mentions(model, "hunyuan")));
}

void convertFastVideoOptimizer(Conversion& conversion) {
    conversion.carry({{"--learning_rate", "train.learning_rate"},
                      {"--lr_warmup_steps", "train.warmup_steps"},
                      {"--weight_decay", "train.weight_decay"},
                      {"--max_grad_norm", "train.max_grad_norm"},
                      {"--max_train_steps", "train.steps"},
                      {"--num_train_epochs", "train.epochs"},
                      {"--cfg", "train.caption_dropout"},
                      {"--training_cfg_rate", "train.caption_dropout"}});
    conversion.carryChoice(
        "--lr_scheduler", "train.schedule",
        {{"constant", "constant"}, {"constant_with_warmup", "constant"}, {"linear", "linear"}, {"cosine", "cosine"}});
    conversion.carryChoice("--weighting_scheme", "train.timestep_distribution",
                           {{"uniform", "uniform"}, {"logit_normal", "logit_normal"}});
    // Its example commands all set a decay, but training keeps no average without this switch.
    if (conversion.takeFlag("--use_ema") == true) conversion.carry({{"--ema_decay", "train.ema_decay"}});
    conversion.omitAll({"--ema_"}, {"import.unused", {{"format", "FastVideo"}}});
}

void convertParallel(Conversion& conversion) {
    const int sharing = conversion.takeCount("--sp_size").value_or(1);
    if (sharing > 1) conversion.set("--sp_size", "parallel.sequence", sharing);
    const double perGpu = conversion.takeCount("--train_batch_size").value_or(1);
    const int perGroup = conversion.takeCount("--train_sp_batch_size").value_or(1);
    const int accumulation = conversion.takeCount("--gradient_accumulation_steps").value_or(1);
    conversion.setBatch("--train_batch_size", perGpu * perGroup, accumulation, sharing);

    if (conversion.takeFlag("--gradient_checkpointing") == true) conversion.job().set("parallel.checkpointing", "full");
    conversion.carryChoice("--enable_gradient_checkpointing_type", "parallel.checkpointing",
                           {{"full", "full"}, {"ops", "selective"}});
    conversion.carryChoice("--fsdp_sharding_startegy", "parallel.stage",  // Spelt so in FastVideo.
                           {{"full", 3}, {"hybrid_full", 3}, {"hybrid_zero2", 2}, {"none", 0}});
    if (conversion.takeFlag("--use_cpu_offload") == true) {
        conversion.offload("optimizer");
        conversion.offload("weights");
    }
}

void convertPreviews(Conversion& conversion) {
    conversion.carry({{"--validation_steps", "preview.every"}, {"--shift", "preview.shift"}});
    conversion.takeFlag("--log_validation");
    // FastVideo makes a video for each value of a list.
    for (const auto& [name, key] : {std::pair("--validation_sampling_steps", "preview.steps"),
                                    std::pair("--validation_guidance_scale", "preview.guidance")}) {
        const std::vector<std::string> values = conversion.takeList(name);
        if (values.empty()) continue;
        conversion.offer(name, values.front());
        conversion.carry({{name, key}});
        if (values.size() > 1) conversion.note(Message{"import.first_value", {{"name", name}}});
    }
    conversion.omitAll({"--validation_prompt", "--validation_dataset_file", "--validation_preprocessed_path"},
                       Message{"import.prompts"});
}

}  // namespace

void convertFastVideo(Conversion& conversion, const Invocation& invocation) {
    if (const auto path = conversion.takeText("--config")) {
        const Json config = parseSetupYaml(conversion.readRequired(*path), conversion.locate(*path));
        // Options such as --training.optimizer.learning_rate override the config.
        Json overrides = Json::object();
        for (const std::string& name : conversion.offered()) {
            if (name.find('.') == std::string::npos) continue;
            if (const auto value = conversion.take(name)) overrides[name.substr(2)] = *value;
        }
        if (!isFastVideoConfig(config)) throw InputError("import_unknown", {{"path", *path}});
        conversion.offerAll(config);
        offerFastVideoConfig(conversion, overrides);
    }
    refuseOtherTraining(conversion, invocation.script);
    // The first releases had one script, fastvideo/train.py, with other names and defaults.
    const bool isEarly = conversion.has("--data_json_path");
    const bool isLora = conversion.takeFlag(isEarly ? "--use_lora" : "--lora_training") == true;
    if (isEarly) {
        Json defaults{{"--learning_rate", 1e-4}, {"--cfg", 0.1}};
        if (isLora) defaults.update({{"--lora_rank", 128}, {"--lora_alpha", 256}});
        conversion.assume(defaults);
        conversion.job().set("train.timestep_shift", 1);
        conversion.note(Message{"import.fastvideo_shift"});
    }
    conversion.carry({{"--model_path", "model.path"},
                      {"--pretrained_model_name_or_path", "model.path"},
                      {"--dit_model_name_or_path", "model.components.transformer"},
                      {"--output_dir", "output"},
                      {"--seed", "seed"},
                      {"--flow_shift", "preview.shift"},
                      {"--checkpointing_steps", "train.save_every"},
                      {"--training_state_checkpointing_steps", "train.save_every"},
                      {"--checkpoints_total_limit", "train.keep_checkpoints"}});
    convertFastVideoData(conversion, invocation.encodings);
    convertLora(conversion, isLora);
    convertFastVideoOptimizer(conversion);
    convertParallel(conversion);
    convertPreviews(conversion);
    conversion.omitAll({"--cache_dir", "--dataloader_num_workers", "--allow_tf32", "--group_frame",
                        "--group_resolution", "--master_weight_type", "--dit_precision", "--hsdp_", "--tp_size",
                        "--inference_mode", "--selective_checkpointing"},
                       Message{"import.handled"});
    conversion.omitAll({"--tracker_", "--wandb", "--logging_dir"}, Message{"import.logging"});
}

}  // namespace danlu::setup
