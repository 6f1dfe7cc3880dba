#include <algorithm>
#include <cmath>

#include "importers/documents.h"
#include "importers/formats.h"
#include "importers/recipe.h"

namespace danlu::setup {
namespace {

void convertOneTrainerMethod(Conversion& conversion) {
    const std::string type = conversion.takeText("model_type").value_or("STABLE_DIFFUSION_15");
    if (type != "HUNYUAN_VIDEO" && type != "Z_IMAGE" && type != "KREA_2")
        conversion.refuse({"import.kind.model", {{"name", type}}});
    const std::string method = conversion.takeText("training_method").value_or("FINE_TUNE");
    if (method != "LORA" && method != "FINE_TUNE") conversion.refuse({"import.kind.method", {{"name", method}}});
    // Its other models' encoders are switched on in every saved config.
    if (conversion.takeFlag("text_encoder.train") == true)
        conversion.refuse({"import.kind.network", {{"name", "text_encoder"}}});
    if (conversion.takeFlag("text_encoder_2.train") == true && type == "HUNYUAN_VIDEO")
        conversion.refuse({"import.kind.network", {{"name", "text_encoder_2"}}});
    conversion.job().set("train.method", method == "LORA" ? "lora" : "full");
    if (type == "HUNYUAN_VIDEO") conversion.assume({{"frames", "25"}});
    if (type != "HUNYUAN_VIDEO") conversion.omitAll({"frames"}, {"import.unused", {{"format", "OneTrainer"}}});
    if (method != "LORA") return;

    const std::string adapter = conversion.takeText("peft_type").value_or("LORA");
    if (adapter != "LORA" && adapter != "LOKR") conversion.refuse({"import.kind.adapter", {{"name", adapter}}});
    if (adapter == "LOKR") {
        if (conversion.takeFlag("lokr_weight_decompose") == true)
            conversion.refuse({"import.kind.adapter", {{"name", "LoKr + DoRA"}}});
        conversion.dropAll({"lora_rank", "lora_decompose", "lokr_dora_on_output", "lokr_vec_trick"});
        conversion.rename("lokr_dim", "lora_rank");
    } else if (conversion.takeFlag("lora_decompose") == true) {
        conversion.job().set("train.method", "dora");
        if (conversion.takeFlag("lora_decompose_output_axis") != true)
            conversion.note(Message{"import.dora_on_outputs"});
    }
    conversion.assume({{"lora_rank", 16}, {"lora_alpha", 1}});
    conversion.carry({{"lora_rank", "train.lora_rank"},
                      {"lora_alpha", "train.lora_alpha"},
                      {"lora_model_name", "train.initial_lora"}});
    if (adapter == "LOKR")
        carryLokr(conversion, "lokr_decompose_factor", conversion.takeFlag("lokr_full_matrix") == true);
    const std::string layers = conversion.takeText("layer_filter_preset").value_or("full");
    if (layers == "full" || layers == "blocks" || layers == "attn-mlp")
        conversion.omitAll({"layer_filter"}, Message{"import.all_block_layers"});
}

void convertOneTrainerFiles(Conversion& conversion) {
    const std::string transformer = conversion.takeText("transformer.model_name").value_or("");
    if (transformer.find("://") != std::string::npos) {
        // The base model's own transformer would be another model, so the job gets none.
        conversion.omitAll({"base_model_name"}, Message{"import.address"});
        conversion.omit("transformer.model_name", Message{"import.address"});
    } else if (!transformer.empty()) {
        conversion.setPath("transformer.model_name", "model.components.transformer", transformer);
    }
    conversion.carry(
        {{"base_model_name", "model.path"}, {"vae.model_name", "model.components.vae"}, {"workspace_dir", "output"}});
    carryPrecision(conversion, "train_dtype");
    const std::string stored = conversion.takeText("transformer.weight_dtype").value_or("");
    if (stored == "FLOAT_8" || stored == "FLOAT_W8A8") {
        storeBaseIn(conversion, "fp8", stored == "FLOAT_8" ? "same" : "auto");
    } else if (stored == "INT_8" || stored == "INT_W8A8") {
        storeBaseIn(conversion, "int8", stored == "INT_8" ? "same" : "auto");
    } else if (stored == "NFLOAT_4" || stored.starts_with("GGUF")) {
        storeBaseIn(conversion, stored == "NFLOAT_4" ? "nf4" : "gguf");
    } else if (!stored.empty() && !stored.ends_with("_16") && !stored.ends_with("_32")) {
        conversion.omit("transformer.weight_dtype", Message{"import.planner_chooses"});
    }
}

/// A list is either in the config or in a file that it names, and a preset has neither.
void offerOneTrainerList(Conversion& conversion, const std::string& list, const std::string& fileOption,
                         const std::string& usualFile) {
    const std::optional<std::string> named = conversion.takeText(fileOption);
    const std::string file = named.value_or(usualFile);
    if (conversion.has(list) || (!named && !isPresent(conversion.locate(file)))) return;
    if (const auto text = conversion.readBeside(fileOption, file))
        conversion.offer(list, parseSetupJson(*text, conversion.locate(file)));
}

/// A concept's flips and tags. It always draws one line of a caption file.
void takeOneTrainerVariation(Conversion& conversion, Folders& folders, const std::string& entry, Json& settings) {
    settings["caption_lines"] = "alternatives";
    if (conversion.takeFlag(entry + "image.enable_random_flip") == true) settings["flip"] = 0.5;
    if (conversion.takeFlag(entry + "image.enable_fixed_flip") == true) settings.emplace("flip", 1.0);
    folders.takeInto(settings, entry + "loss_weight", "weight");
    const std::string delimiter = conversion.takeText(entry + "text.tag_delimiter").value_or(",");
    // Other ways of parting or dropping tags leave their switches to be reported.
    if (delimiter != "," && delimiter != ", ") return;
    if (conversion.takeFlag(entry + "text.enable_tag_shuffling") == true) settings["tag_order"] = "shuffle";
    if (conversion.takeText(entry + "text.tag_dropout_special_tags_mode").value_or("NONE") == "NONE" &&
        conversion.takeText(entry + "text.tag_dropout_mode") == "RANDOM" &&
        conversion.takeFlag(entry + "text.tag_dropout_enable") == true)
        folders.takeInto(settings, entry + "text.tag_dropout_probability", "tag_dropout");
    if (settings.contains("tag_order") || settings.contains("tag_dropout"))
        folders.takeInto(settings, entry + "text.keep_tags_count", "keep_tags");
}

void convertOneTrainerMasks(Conversion& conversion) {
    if (conversion.takeFlag("masked_training") != true) {
        conversion.job().set("data.masks", "none");
        return conversion.dropAll({"unmasked_", "masked_", "normalize_masked_"});
    }
    conversion.assume({{"unmasked_weight", 0.1}, {"masked_prior_preservation_weight", 0}});
    conversion.carry(
        {{"unmasked_weight", "data.mask_outside"}, {"masked_prior_preservation_weight", "train.mask_preservation"}});
}

void convertOneTrainerConcepts(Conversion& conversion) {
    offerOneTrainerList(conversion, "concepts", "concept_file_name", "training_concepts/concepts.json");
    conversion.assume({{"resolution", "512"}});
    Folders folders(conversion);
    const std::vector<Folders::Size> sizes = folders.takeSizes("resolution");
    const std::optional<int> frames = conversion.takeCount("frames");
    for (const std::string& entry : conversion.offerEach("concepts")) {
        if (conversion.takeFlag(entry + "enabled") == false) {
            conversion.dropAll({entry});
            continue;
        }
        const std::string type = conversion.takeText(entry + "type").value_or("STANDARD");
        if (type != "STANDARD" && type != "PRIOR_PREDICTION") {
            conversion.omit(entry + "path", Message{"import.no_equivalent"});
            conversion.dropAll({entry});
            continue;
        }
        Json settings{{"repeats", 1}, {"caption", ""}};
        if (frames) settings["frames"] = *frames;
        if (type == "PRIOR_PREDICTION") settings["role"] = "preserve";
        takeOneTrainerVariation(conversion, folders, entry, settings);
        if (conversion.takeText(entry + "balancing_strategy").value_or("REPEATS") == "REPEATS")
            settings["repeats"] = conversion.takeCount(entry + "balancing").value_or(1);
        if (conversion.takeText(entry + "text.prompt_source").value_or("sample") != "sample") {
            settings.erase("caption");
            conversion.omit(entry + "text.prompt_source", Message{"import.captions_elsewhere"});
        }
        const std::vector<Folders::Size> own = folders.takeSizes(entry + "image.resolution_override");
        folders.add(entry + "path",
                    conversion.takeFlag(entry + "image.enable_resolution_override") == true ? own : sizes, settings);
        // Of each augmentation only the switch is reported, since its amounts are saved even when it is off.
        for (const std::string& name : conversion.offered()) {
            if (name.starts_with(entry) && !mentions(name, "enable") && name != entry + "balancing")
                conversion.dropAll({name});
        }
    }
    folders.finish();
    if (!sizes.empty()) conversion.job().fill({{"data.width", sizes[0].first}, {"data.height", sizes[0].second}});
    if (frames && !conversion.job().has("data.frames")) conversion.set("frames", "data.frames", *frames);
}

void convertOneTrainerUpdates(Conversion& conversion) {
    conversion.assume({{"learning_rate", 3e-6},
                       {"epochs", 100},
                       {"learning_rate_warmup_steps", 200},
                       {"timestep_distribution", "UNIFORM"}});
    if (conversion.has("transformer.learning_rate")) conversion.rename("transformer.learning_rate", "learning_rate");
    carryOptimizer(conversion, "optimizer.optimizer", "learning_rate");
    conversion.carry({{"optimizer.weight_decay", "train.weight_decay"},
                      {"epochs", "train.epochs"},
                      {"clip_grad_norm", "train.max_grad_norm"},
                      {"text_encoder.dropout_probability", "train.caption_dropout"}});
    conversion.carryChoice("learning_rate_scheduler", "train.schedule",
                           {{"CONSTANT", "constant"}, {"LINEAR", "linear"}, {"COSINE", "cosine"}});
    conversion.carryChoice("timestep_distribution", "train.timestep_distribution",
                           {{"UNIFORM", "uniform"}, {"LOGIT_NORMAL", "logit_normal"}});
    const double shift = conversion.takeNumber("timestep_shift").value_or(1);
    if (conversion.takeFlag("dynamic_timestep_shifting") != true)
        conversion.set("timestep_shift", "train.timestep_shift", shift);
    carryNoiseRange(conversion, "min_noising_strength", "max_noising_strength");

    // Its average is updated only every few steps, and its decay is for each update.
    const double decay = conversion.takeNumber("ema_decay").value_or(0.999);
    const int interval = conversion.takeCount("ema_update_step_interval").value_or(5);
    if (conversion.takeText("ema").value_or("OFF") != "OFF")
        conversion.set("ema_decay", "train.ema_decay", std::pow(decay, 1.0 / interval));

    const std::vector<std::string> devices = conversion.takeList("device_indexes");
    if (conversion.takeFlag("multi_gpu") != true) {
        conversion.setGpus(1);
    } else if (!devices.empty()) {
        conversion.setGpus(static_cast<int>(devices.size()));
    }
    const int accumulation = conversion.takeCount("gradient_accumulation_steps").value_or(1);
    conversion.setBatch("batch_size", conversion.takeCount("batch_size").value_or(1), accumulation);
    conversion.setWarmup("learning_rate_warmup_steps", accumulation);
}

void convertOneTrainerPreviews(Conversion& conversion) {
    const std::string unit = conversion.takeText("save_every_unit").value_or("NEVER");
    if (unit == "STEP" || unit == "EPOCH")
        carrySaving(conversion, unit == "STEP" ? "save_every" : "", unit == "EPOCH" ? "save_every" : "");
    if (conversion.takeText("sample_after_unit") == "STEP") conversion.carry({{"sample_after", "preview.every"}});
    conversion.omitAll({"sample_after"}, Message{"import.previews_with_saves"});

    offerOneTrainerList(conversion, "samples", "sample_definition_file_name", "training_samples/samples.json");
    const Json keys{
        {"prompt", "prompt"}, {"negative_prompt", "negative"}, {"width", "width"},           {"height", "height"},
        {"seed", "seed"},     {"cfg_scale", "guidance"},       {"diffusion_steps", "steps"}, {"frames", "frames"}};
    std::vector<Json> entries;
    for (const Json& sample : conversion.take("samples").value_or(Json())) {
        if (!sample.is_object() || sample.value("enabled", Json()) == false) continue;
        Json& entry = entries.emplace_back(Json::object());
        for (const auto& [theirs, ours] : keys.items()) {
            if (sample.contains(theirs)) entry[ours.get<std::string>()] = sample.at(theirs);
        }
    }
    setPreviews(conversion, "samples", entries);
}

}  // namespace

bool isOneTrainerConfig(const Json& config) {
    return config.contains("model_type") && (config.contains("training_method") || config.contains("base_model_name"));
}

void convertOneTrainer(Conversion& conversion, const Json& config) {
    conversion.offerAll(config);
    // A saved config holds every field of every model, optimizer and method, in use or not.
    conversion.dropAll({"__version", "optimizer_defaults.", "secrets.", "cloud.", "unet.", "prior.", "decoder",
                        "effnet_encoder.", "unconditional_transformer.", "text_encoder_3", "text_encoder_4",
                        "embedding", "oft_", "debug_"});
    if (config.value("peft_type", Json()) != "LOKR") conversion.dropAll({"lokr_"});
    conversion.dropValues(Json::array({""}));
    convertOneTrainerMethod(conversion);
    convertOneTrainerFiles(conversion);
    convertOneTrainerConcepts(conversion);
    convertOneTrainerMasks(conversion);
    convertOneTrainerUpdates(conversion);
    convertOneTrainerPreviews(conversion);
    if (config.at("model_type") != "HUNYUAN_VIDEO") finishForPictures(conversion, {});

    conversion.dropSwitchedOff();
    if (!conversion.has("huber_strength")) conversion.dropAll({"huber_"});
    if (conversion.takeText("loss_weight_fn").value_or("CONSTANT") != "CONSTANT")
        conversion.omit("loss_weight_fn", Message{"import.no_equivalent"});
    conversion.dropAll({"loss_weight_strength", "lora_decompose_", "bundle_additional_", "vb_loss_strength",
                        "transformer.__version", "transformer.train", "transformer.include", "optimizer.__version"});
    // These belong to other optimizers, and are saved switched on.
    conversion.dropAll({"optimizer.d_limiter", "optimizer.factored", "optimizer.rms_", "optimizer.split_",
                        "optimizer.use_s", "optimizer.weight_decay_by_lr"});
    for (const char* name : {"mse_strength", "learning_rate_cycles", "transformer.guidance_scale"}) {
        if (conversion.takeNumber(name).value_or(1) != 1) conversion.omit(name, Message{"import.no_equivalent"});
    }
    conversion.omitAll({"transformer.offload", "transformer.gradient_", "transformer.activation_", "async_",
                        "gradient_checkpointing", "layer_offload", "enable_a"},
                       Message{"import.planner_chooses"});
    conversion.omitAll({"validat"}, Message{"import.held_out"});
    conversion.omitAll({"tensorboard", "samples_to_tensorboard"}, Message{"import.logging"});
    conversion.omitAll({"text_encoder",
                        "vae.",
                        "quantization.",
                        "output_",
                        "weight_dtype",
                        "lora_weight_dtype",
                        "fallback_train_dtype",
                        "backup_",
                        "rolling_backup",
                        "cache_dir",
                        "clear_cache",
                        "latent_caching",
                        "dataloader_",
                        "compile",
                        "attention_mechanism",
                        "train_device",
                        "temp_device",
                        "aspect_ratio_bucketing",
                        "sample_",
                        "non_ema_sampling",
                        "fused_gradient",
                        "gradient_reduce",
                        "optimizer.stochastic_rounding"},
                       Message{"import.handled"});
}

}  // namespace danlu::setup
