#include <algorithm>

#include "importers/documents.h"
#include "importers/formats.h"
#include "importers/recipe.h"
#include "importers/trainers/minimax_setups.h"
#include "job/settings.h"

namespace danlu::setup {
namespace {

/// `ckpt_path` holds whatever no other key names.
void convertPipeFiles(Conversion& conversion, const std::string& type) {
    const std::optional<std::string> folder = conversion.takeText("model.ckpt_path");
    std::optional<std::string> transformer = conversion.takeText("model.transformer_path");
    if (!transformer) transformer = conversion.takeText("model.diffusion_model");
    const bool liesInFolder = folder && transformer && transformer->starts_with((fs::path(*folder) / "").string());
    if (folder && (!transformer || liesInFolder)) {
        conversion.setPath("model.ckpt_path", "model.path", *folder);
    } else if (transformer) {
        conversion.setPath("model.transformer_path", "model.path", *transformer);
    }
    if (folder && transformer && !liesInFolder) {
        for (const char* key : {"model.components.vae", "model.components.text_encoder", "model.components.tokenizer"})
            conversion.setPath("model.ckpt_path", key, *folder);
    }
    conversion.offerEach("model.text_encoders");
    conversion.omitAll({"model.text_encoders[0].type"}, Message{"import.handled"});
    conversion.carry({{"model.vae_path", "model.components.vae"},
                      {"model.vae", "model.components.vae"},
                      {"model.llm_path", "model.components.text_encoder"},
                      {"model.text_encoders[0].path", "model.components.text_encoder"},
                      {"model.clip_path", "model.components.text_encoder_2"}});
    if (type == "wan" && transformer && (mentions(*transformer, "_noise") || mentions(folder.value_or(""), "a14b"))) {
        keepToExpert(conversion, mentions(*transformer + folder.value_or(""), "i2v"),
                     mentions(fs::path(*transformer).filename(), "high") || mentions(*transformer, "high_noise"));
    }
}

void convertPipeModel(Conversion& conversion) {
    const std::string type = conversion.takeText("model.type").value_or("?");
    if (type != "wan" && type != "hunyuan-video" && type != "z_image" && type != "krea2" && type != "minimax_h3")
        conversion.refuse({"import.kind.model", {{"name", type}}});
    const std::optional<std::string> adapter = conversion.takeText("adapter.type");
    if (adapter && adapter != "lora" && adapter != "lokr")
        conversion.refuse({"import.kind.adapter", {{"name", *adapter}}});
    conversion.job().set("train.method", adapter ? "lora" : "full");
    conversion.carry({{"adapter.rank", "train.lora_rank"}});
    if (adapter == "lokr") carryLokr(conversion, "adapter.decompose_factor", false);
    convertPipeFiles(conversion, type);
    if (type == "minimax_h3") {
        convertPipeMiniMax(conversion);
        finishForMiniMax(conversion);
    }
    // It names the folder of an earlier save, whose file always has this name.
    if (const auto earlier = conversion.takeText("adapter.init_from_existing"))
        conversion.setPath("adapter.init_from_existing", "train.initial_lora", *earlier + "/adapter_model.safetensors");

    carryPrecision(conversion, "model.dtype");
    for (const char* name : {"model.transformer_dtype", "model.diffusion_model_dtype"}) {
        const std::string stored = conversion.takeText(name).value_or("");
        if (stored.starts_with("float8") || stored == "nf4") storeBaseIn(conversion, stored == "nf4" ? "nf4" : "fp8");
    }
    conversion.assume({{"model.timestep_sample_method", "logit_normal"}});
    conversion.carryChoice("model.timestep_sample_method", "train.timestep_distribution",
                           {{"logit_normal", "logit_normal"}, {"uniform", "uniform"}});
    if (conversion.takeFlag("model.flux_shift") != true) conversion.assume({{"model.shift", 1}});
    conversion.carry({{"model.shift", "train.timestep_shift"}});
    carryNoiseRange(conversion, "model.min_t", "model.max_t");
}

/// A clip trains at the longest of its lengths that it can fill.
std::optional<int> takeLongestBucket(Conversion& conversion, const std::string& name) {
    double longest = 0;
    for (const Json& length : conversion.take(name).value_or(Json()))
        longest = std::max(longest, numberIn(length).value_or(0));
    if (longest < 1) return std::nullopt;
    return static_cast<int>(std::min<double>(longest, kLargestCount));
}

/// How many shuffled copies of each caption it caches; 0 for none. `entry` is a directory's prefix, or empty.
int takeShuffles(Conversion& conversion, const std::string& entry, int inherited) {
    const double count = conversion.takeNumber(entry + "cache_shuffle_num").value_or(inherited);
    const bool shuffles = conversion.takeFlag(entry + "shuffle_tags") == true;
    return static_cast<int>(std::clamp(count, shuffles ? 1.0 : 0.0, findSetting("data.tag_variants").maximum));
}

void convertPipeData(Conversion& conversion) {
    const std::optional<std::string> path = conversion.takeText("dataset");
    const Json config = path ? conversion.readTomlBeside("dataset", *path) : Json();
    if (!config.is_object()) return;
    conversion.offerAll(config);
    Folders folders(conversion);
    const std::vector<Folders::Size> sizes = folders.takeSizes("resolutions");
    const int frames = takeLongestBucket(conversion, "frame_buckets").value_or(1);
    const int repeats = conversion.takeCount("num_repeats").value_or(1);
    const bool needsCaptions = conversion.takeFlag("skip_empty_caption").value_or(true);
    const int shuffles = takeShuffles(conversion, "", 0);
    for (const std::string& entry : conversion.offerEach("directory")) {
        if (conversion.has(entry + "control_path"))
            conversion.refuse({"import.kind.input", {{"name", "control_path"}}});
        Json settings{{"frames", takeLongestBucket(conversion, entry + "frame_buckets").value_or(frames)},
                      {"repeats", conversion.takeCount(entry + "num_repeats").value_or(repeats)}};
        if (!conversion.takeFlag(entry + "skip_empty_caption").value_or(needsCaptions)) settings["caption"] = "";
        folders.takeMaskFolder(settings, entry + "mask_path");
        if (const int variants = takeShuffles(conversion, entry, shuffles); variants > 0)
            settings.update({{"tag_order", "shuffle"}, {"keep_tags", 0}, {"tag_variants", variants}});
        const std::vector<Folders::Size> own = folders.takeSizes(entry + "resolutions");
        folders.add(entry + "path", own.empty() ? sizes : own, settings);
    }
    folders.finish();
    if (conversion.takeText("video_clip_mode").value_or("single_beginning") != "single_beginning")
        conversion.omit("video_clip_mode", Message{"import.value_unknown"});
}

void convertPipeUpdates(Conversion& conversion) {
    carryOptimizer(conversion, "optimizer.type", "optimizer.lr");
    conversion.carry({{"force_constant_lr", "train.learning_rate"},
                      {"optimizer.weight_decay", "train.weight_decay"},
                      {"gradient_clipping", "train.max_grad_norm"},
                      {"warmup_steps", "train.warmup_steps"},
                      {"uncond_fraction", "train.caption_dropout"},
                      {"max_steps", "train.steps"},
                      {"epochs", "train.epochs"}});
    conversion.carryChoice("lr_scheduler", "train.schedule",
                           {{"constant", "constant"}, {"linear", "linear"}, {"cosine", "cosine"}});
    // Its examples give 1000 epochs, and expect to be stopped by hand.
    constexpr int kOpenEnded = 1000;
    if (!conversion.job().has("train.steps") && conversion.job().values().value("train.epochs", 0) >= kOpenEnded) {
        conversion.job().erase("train.epochs");
        conversion.omit("epochs", Message{"import.open_ended"});
    }
    const int each = conversion.takeCount("micro_batch_size_per_gpu").value_or(1);
    const int accumulation = conversion.takeCount("gradient_accumulation_steps").value_or(1);
    const int stages = conversion.takeCount("pipeline_stages").value_or(1);
    // A pipeline cannot run on fewer GPUs than it has stages.
    conversion.setBatch("micro_batch_size_per_gpu", each, accumulation, std::min(stages, conversion.gpus()));
}

}  // namespace

bool isDiffusionPipeConfig(const Json& config) {
    return config.contains(Json::json_pointer("/model/type")) &&
           (config.contains("dataset") || config.contains("output_dir"));
}

void convertDiffusionPipe(Conversion& conversion, const Json& config) {
    conversion.offerAll(config);
    convertPipeModel(conversion);
    convertPipeData(conversion);
    convertPipeUpdates(conversion);
    carrySaving(conversion, "save_every_n_steps", "save_every_n_epochs");
    conversion.carry({{"output_dir", "output"}});
    if (const Json& type = config.at("model").at("type"); type == "z_image" || type == "krea2")
        finishForPictures(conversion, "model.merge_adapters");

    conversion.omitAll({"blocks_to_swap", "activation_checkpointing", "reentrant_activation", "partition_",
                        "disable_block_swap", "optimizer.gradient_release"},
                       Message{"import.planner_chooses"});
    conversion.omitAll({"eval_", "image_eval_"}, Message{"import.held_out"});
    conversion.omitAll({"--deepspeed", "adapter.dtype", "save_dtype", "caching_batch_size", "map_num_proc", "compile",
                        "checkpoint_every_", "enable_ar_bucket", "min_ar", "max_ar", "num_ar_buckets", "ar_buckets"},
                       Message{"import.handled"});
    conversion.omitAll({"monitoring.", "steps_per_print", "x_axis_examples"}, Message{"import.logging"});
    conversion.dropSwitchedOff();
}

}  // namespace danlu::setup
