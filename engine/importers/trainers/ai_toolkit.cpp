#include <algorithm>
#include <array>

#include "importers/formats.h"
#include "importers/python_literals.h"
#include "importers/recipe.h"
#include "importers/trainers/minimax_setups.h"

namespace danlu::setup {
namespace {

std::string withEach(std::string text, std::string_view placeholder, const std::string& value) {
    for (std::size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos; at += value.size())
        text.replace(at, placeholder.size(), value);
    return text;
}

/// ai-toolkit fills in the config's name, and variables of its environment, which is not at hand.
void fillToolkitPlaceholders(Json& value, const std::string& name) {
    if (value.is_structured()) {
        for (Json& inner : value) fillToolkitPlaceholders(inner, name);
    } else if (value.is_string()) {
        const auto text = value.get<std::string>();
        value = text.find("${") == std::string::npos ? Json(withEach(text, "[name]", name)) : computedValue();
    }
}

/// Returns its name for the architecture.
std::string convertToolkitModel(Conversion& conversion) {
    const std::optional<std::string> path = conversion.takeText("model.name_or_path");
    // Its window adds a variant after a colon, as in "zimage:turbo".
    const std::string named = conversion.takeText("model.arch").value_or(path.value_or("?"));
    std::string arch = named.substr(0, named.find(':'));
    constexpr std::array<std::string_view, 8> kTrained{"wan21",    "wan21_i2v", "wan22_14b", "wan22_14b_i2v",
                                                       "wan22_5b", "zimage",    "krea2",     "minimax_h3"};
    if (std::ranges::count(kTrained, arch) == 0) conversion.refuse({"import.kind.model", {{"name", named}}});
    if (path) conversion.setPath("model.name_or_path", "model.path", *path);
    if (arch == "minimax_h3") convertToolkitMiniMax(conversion);

    const bool high = conversion.takeFlag("model.model_kwargs.train_high_noise").value_or(true);
    const bool low = conversion.takeFlag("model.model_kwargs.train_low_noise").value_or(true);
    if (arch.starts_with("wan22_14b") && high != low) keepToExpert(conversion, arch.ends_with("_i2v"), high);
    if (conversion.takeFlag("model.quantize") == true) {
        // One that names an adapter to make up for its rounding, after a bar, is left to the planner.
        const std::string type = conversion.takeText("model.qtype").value_or("qfloat8");
        if (type.ends_with("float8")) {
            storeBaseIn(conversion, "fp8");
        } else if (type == "convrot8" || type == "qint8" || type == "int8" || type == "uint8") {
            storeBaseIn(conversion, "int8", type == "convrot8" ? "auto" : "same");
        } else if (type == "uint4" || type == "qint4" || type == "nvfp4" || type == "convrot4" ||
                   type == "convrotint4") {
            storeBaseIn(conversion, "nf4");
        } else {
            conversion.omit("model.qtype", Message{"import.planner_chooses"});
        }
    }
    return arch;
}

void convertToolkitNetwork(Conversion& conversion, bool hasNetwork) {
    if (conversion.takeFlag("train.train_text_encoder") == true)
        conversion.refuse({"import.kind.network", {{"name", "text_encoder"}}});
    conversion.job().set("train.method", hasNetwork ? "lora" : "full");
    if (!hasNetwork) return;
    const std::string type = conversion.takeText("network.type").value_or("lora");
    if (type != "lora" && type != "lokr" && type != "dora")
        conversion.refuse({"import.kind.adapter", {{"name", type}}});
    conversion.job().set("train.method", type);
    if (!conversion.has("network.rank")) conversion.assume({{"network.linear", 4}});
    conversion.carry({{"network.linear", "train.lora_rank"},
                      {"network.rank", "train.lora_rank"},
                      {"network.pretrained_lora_path", "train.initial_lora"}});
    // For transformers it sets alpha to the rank, whatever the config says.
    const int rank = conversion.job().values().value("train.lora_rank", 0);
    for (const char* name : {"network.linear_alpha", "network.alpha"}) {
        if (conversion.takeNumber(name).value_or(rank) != rank)
            conversion.omit(name, {"import.unused", {{"format", "ai-toolkit"}}});
    }
    if (type == "lokr")
        carryLokr(conversion, "network.lokr_factor", conversion.takeFlag("network.lokr_full_rank") == true);
}

/// Its masks, flips, tags and role.
void takeToolkitVariation(Conversion& conversion, Folders& folders, const std::string& entry, Json& settings) {
    if (conversion.takeFlag(entry + "is_reg") == true) settings["role"] = "regularise";
    folders.takeInto(settings, entry + "loss_multiplier", "weight");
    const bool hasAlpha = conversion.takeFlag(entry + "alpha_mask") == true;
    if (hasAlpha) settings["masks"] = "transparency";
    if (folders.takeMaskFolder(settings, entry + "mask_path") || hasAlpha)
        folders.takeInto(settings, entry + "mask_min_value", "mask_outside");
    conversion.take(entry + "mask_min_value");
    // Masks that mean the opposite would train exactly what was to be left out.
    if (conversion.takeFlag(entry + "invert_mask") == true && (hasAlpha || settings.contains("mask_folder")))
        conversion.refuse({"import.kind.method", {{"name", "invert_mask"}}});
    if (conversion.takeFlag(entry + "flip_x") == true) settings["flip"] = 0.5;
    if (conversion.takeFlag(entry + "shuffle_tokens") == true) settings["tag_order"] = "shuffle";
    folders.takeInto(settings, entry + "token_dropout_rate", "tag_dropout");
    if (!settings.contains("tag_order") && !settings.contains("tag_dropout")) return;
    if (!conversion.has(entry + "keep_tokens")) settings["keep_tags"] = 0;
    folders.takeInto(settings, entry + "keep_tokens", "keep_tags");
}

void convertToolkitPreservation(Conversion& conversion) {
    const double outside = conversion.takeNumber("train.inverted_mask_prior_multiplier").value_or(0.5);
    if (conversion.takeFlag("train.inverted_mask_prior") == true)
        conversion.set("train.inverted_mask_prior_multiplier", "train.mask_preservation", outside);
    const double weight = conversion.takeNumber("train.diff_output_preservation_multiplier").value_or(1);
    if (conversion.takeFlag("train.diff_output_preservation") != true)
        return conversion.dropAll({"train.diff_output_preservation"});
    conversion.set("train.diff_output_preservation_multiplier", "train.preservation", weight);
    conversion.carry({{"train.diff_output_preservation_class", "train.preservation_class"}});
}

/// It chooses sound and first frames by dataset, and a job chooses them once.
void convertToolkitSoundAndStart(Conversion& conversion, const std::vector<std::string>& entries) {
    double sounding = 0;
    double starting = 0;
    for (const std::string& entry : entries) {
        sounding += conversion.takeFlag(entry + "do_audio") == true ? 1 : 0;
        starting += conversion.takeFlag(entry + "do_i2v") == true ? 1 : 0;
    }
    const auto all = static_cast<double>(entries.size());
    if (sounding == 0) conversion.job().set("train.sound_weight", 0);
    if (starting > 0)
        conversion.job().set("train.mask_ratios",
                             {{"mask_no", 1 - starting / all}, {"mask_image_head", starting / all}});
    for (const auto& [name, count] : {std::pair("do_audio", sounding), std::pair("do_i2v", starting)}) {
        if (count > 0 && count < all) conversion.note({"import.for_all_sources", {{"name", name}}});
    }
}

void convertToolkitData(Conversion& conversion, bool hasSound) {
    Folders folders(conversion);
    bool isShrunk = false;
    const std::vector<std::string> entries = conversion.offerEach("datasets");
    if (hasSound) convertToolkitSoundAndStart(conversion, entries);
    for (const std::string& entry : entries) {
        if (conversion.has(entry + "control_path"))
            conversion.refuse({"import.kind.input", {{"name", "control_path"}}});
        // It trains what has no caption, with an empty one if need be.
        const Json caption = conversion.take(entry + "default_caption").value_or("");
        const int frames = conversion.takeCount(entry + "num_frames").value_or(1);
        Json settings{{"repeats", conversion.takeCount(entry + "num_repeats").value_or(1)}, {"caption", caption}};
        if (conversion.takeFlag(entry + "auto_frame_count") != true) settings["frames"] = frames;
        if (conversion.takeFlag(entry + "shrink_video_to_frames").value_or(true)) {
            isShrunk = isShrunk || frames > 1;
        } else if (const auto fps = conversion.takeNumber(entry + "fps")) {
            settings["fps"] = *fps;
        }
        takeToolkitVariation(conversion, folders, entry, settings);
        conversion.assume({{entry + "resolution", 512}});
        folders.add(entry + "folder_path", folders.takeSizes(entry + "resolution"), settings);
        const std::string dropout = entry + "caption_dropout_rate";
        if (!conversion.job().has("train.caption_dropout")) {
            conversion.carry({{dropout.c_str(), "train.caption_dropout"}});
        } else if (const auto rate = conversion.takeNumber(dropout);
                   rate && conversion.job().at("train.caption_dropout") != *rate) {
            conversion.note({"import.first_value", {{"name", "caption_dropout_rate"}}});
        }
        conversion.omitAll({entry + "cache_", entry + "caption_ext", entry + "buckets"}, Message{"import.handled"});
        if (const auto weight = conversion.takeNumber(entry + "network_weight"); weight.value_or(1) != 1)
            conversion.omit(entry + "network_weight", Message{"import.no_equivalent"});
    }
    folders.finish();
    if (isShrunk) conversion.note(Message{"import.clips_keep_speed"});
}

void convertToolkitUpdates(Conversion& conversion) {
    conversion.assume({{"train.steps", 1000}, {"train.lr", 1e-6}, {"train.timestep_type", "sigmoid"}});
    carryOptimizer(conversion, "train.optimizer", "train.lr");
    carryPrecision(conversion, "train.dtype");
    conversion.carry({{"train.steps", "train.steps"},
                      {"train.optimizer_params.weight_decay", "train.weight_decay"},
                      {"train.max_grad_norm", "train.max_grad_norm"},
                      {"train.min_denoising_steps", "train.timestep_min"},
                      {"train.max_denoising_steps", "train.timestep_max"},
                      {"save.save_every", "train.save_every"},
                      {"training_seed", "seed"}});
    conversion.carryChoice("train.lr_scheduler", "train.schedule",
                           {{"constant", "constant"}, {"linear", "linear"}, {"cosine", "cosine"}});
    const std::string timesteps = conversion.takeText("train.timestep_type").value_or("");
    if (timesteps == "sigmoid" || timesteps == "linear" || timesteps == "weighted" || timesteps == "shift") {
        conversion.job().set("train.timestep_distribution", timesteps == "sigmoid" ? "logit_normal" : "uniform");
        if (timesteps != "shift") conversion.job().set("train.timestep_shift", 1);
        if (timesteps == "weighted") conversion.note(Message{"import.loss_unweighted"});
    } else {
        conversion.omit("train.timestep_type", Message{"import.value_unknown"});
    }
    const std::optional<double> decay = conversion.takeNumber("train.ema_config.ema_decay");
    if (conversion.takeFlag("train.ema_config.use_ema") == true)
        conversion.set("train.ema_config.ema_decay", "train.ema_decay", decay.value_or(0.999));
    conversion.setGpus(1);
    const int each = conversion.takeCount("train.batch_size").value_or(1);
    conversion.setBatch("train.batch_size", each,
                        std::max(conversion.takeCount("train.gradient_accumulation").value_or(1),
                                 conversion.takeCount("train.gradient_accumulation_steps").value_or(1)));
}

void convertToolkitPreviews(Conversion& conversion, const std::string& trigger) {
    conversion.carry({{"sample.sample_every", "preview.every"},
                      {"sample.width", "preview.width"},
                      {"sample.height", "preview.height"},
                      {"sample.num_frames", "preview.frames"},
                      {"sample.seed", "preview.seed"},
                      {"sample.guidance_scale", "preview.guidance"},
                      {"sample.sample_steps", "preview.steps"},
                      {"sample.neg", "preview.negative"}});
    if (conversion.takeFlag("train.disable_sampling") == true) conversion.job().set("preview.every", 0);
    const Json flags{{"w", "width"},      {"h", "height"},      {"frames", "frames"}, {"d", "seed"},
                     {"seed", "seed"},    {"s", "steps"},       {"n", "negative"},    {"l", "guidance"},
                     {"cfg", "guidance"}, {"ctrl_img", "image"}};
    const Json keys{{"num_frames", "frames"},
                    {"sample_steps", "steps"},
                    {"guidance_scale", "guidance"},
                    {"neg", "negative"},
                    {"ctrl_img", "image"}};
    for (const char* name : {"sample.prompts", "sample.samples"}) {
        std::vector<Json> entries;
        for (const Json& listed : conversion.take(name).value_or(Json())) {
            Json entry = listed.is_string() ? readPromptLine(listed, flags) : withKeysRenamed(listed, keys);
            if (entry.contains("prompt") && entry.at("prompt").is_string())
                entry["prompt"] = withEach(entry.at("prompt"), "[trigger]", trigger);
            entries.push_back(std::move(entry));
        }
        setPreviews(conversion, name, entries);
    }
}

}  // namespace

bool isAiToolkitConfig(const Json& config) {
    const Json::json_pointer process("/config/process/0");
    return config.contains("job") && config.contains(process) && config.at(process).is_object();
}

void convertAiToolkit(Conversion& conversion, const Json& config) {
    const Json given = config.at("config").value("name", Json());
    const std::string name = given.is_string() ? given.get<std::string>() : "";
    const Json& processes = config.at("config").at("process");
    if (processes.size() > 1) conversion.note({"import.first_value", {{"name", "process"}}});
    Json process = config.at(Json::json_pointer("/config/process/0"));
    fillToolkitPlaceholders(process, name);
    conversion.offerAll(process);
    if (const std::string type = conversion.takeText("type").value_or("?");
        type != "sd_trainer" && type != "diffusion_trainer" && type != "ui_trainer") {
        conversion.refuse({"import.kind.method", {{"name", type}}});
    }
    convertToolkitNetwork(conversion, process.value("network", Json()).is_object());
    const std::string arch = convertToolkitModel(conversion);
    convertToolkitData(conversion, arch == "minimax_h3");
    convertToolkitPreservation(conversion);
    convertToolkitUpdates(conversion);
    const std::string trigger = conversion.takeText("trigger_word").value_or("");
    if (!trigger.empty()) conversion.set("trigger_word", "train.trigger_word", trigger);
    convertToolkitPreviews(conversion, trigger);
    if (arch == "minimax_h3") finishForMiniMax(conversion);
    if (arch == "zimage" || arch == "krea2") finishForPictures(conversion, "model.assistant_lora_path");
    if (const auto folder = conversion.takeText("training_folder"))
        conversion.setPath("training_folder", "output", fs::path(*folder) / name);

    conversion.omitAll({"model.low_vram", "model.layer_offloading", "train.gradient_checkpointing"},
                       Message{"import.planner_chooses"});
    conversion.omitAll(
        {"device", "model.quantize_te", "model.qtype", "model.compile", "save.dtype", "save.save_format",
         "save.max_step_saves", "train.train_unet", "train.noise_scheduler", "train.cache_", "train.switch_boundary",
         "train.bypass_guidance", "sample.sampler", "sample.fps", "sample.sample_start_step"},
        Message{"import.handled"});
    conversion.omitAll({"network.conv", "network.lokr_"}, {"import.unused", {{"format", "ai-toolkit"}}});
    conversion.omitAll({"logging.", "log_dir", "performance_log_every", "sqlite_db_path"}, Message{"import.logging"});
    conversion.dropSwitchedOff();
}

}  // namespace danlu::setup
