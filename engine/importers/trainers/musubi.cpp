#include <algorithm>
#include <sstream>

#include "base/text_files.h"
#include "importers/documents.h"
#include "importers/formats.h"
#include "importers/recipe.h"
#include "importers/trainers/minimax_setups.h"
#include "job/settings.h"

namespace danlu::setup {
namespace {

/// Its sections only group the options, which are those of the command without their dashes.
Json musubiOptionsIn(const Json& config) {
    Json options = Json::object();
    for (const auto& [name, value] : config.items()) {
        const Json section = value.is_object() ? value : Json{{name, value}};
        for (const auto& [key, setting] : section.items()) options["--" + key] = setting;
    }
    return options;
}

/// Scripts are named MODEL_train_network.py, and modules networks.lora_MODEL but for HunyuanVideo's.
std::string musubiModel(Conversion& conversion, const std::string& script, const std::string& module) {
    const std::string stem = fs::path(script).stem();
    std::string model = stem.substr(0, stem.find("_train"));
    if (script.empty()) {
        const std::size_t suffix = module.find("lora_");
        model = suffix != std::string::npos ? module.substr(suffix + 5) : (conversion.has("--task") ? "wan" : "hv");
    }
    if (model != "wan" && model != "hv" && model != "zimage" && model != "krea2" && model != "minimax_h3")
        conversion.refuse({"import.kind.model", {{"name", model}}});
    return model;
}

/// Its --dit is the low-noise expert where a second one is named, the reverse of model.path.
void convertMusubiWan(Conversion& conversion, const std::string& transformer) {
    const std::string task = conversion.takeText("--task").value_or("t2v-14B");
    if (task.ends_with("-FC") || task.starts_with("flf2v")) conversion.refuse({"import.kind.model", {{"name", task}}});
    if (conversion.takeFlag("--one_frame") == true) conversion.refuse({"import.kind.method", {{"name", "one_frame"}}});
    const bool startsFromImage = task.starts_with("i2v");
    if (const std::optional<std::string> high = conversion.takeText("--dit_high_noise")) {
        conversion.setPath("--dit_high_noise", "model.path", *high);
        conversion.setPath("--dit", "model.components.transformer_2", transformer);
        conversion.job().set("model.variant", startsFromImage ? "2.2-I2V-A14B" : "2.2-T2V-A14B");
    } else if (task.ends_with("-A14B")) {
        constexpr int kLowestBoundary = 875;
        const bool isHigh = mentions(fs::path(transformer).filename(), "high") || mentions(transformer, "high_noise") ||
                            conversion.job().values().value("train.timestep_min", 0) >= kLowestBoundary;
        keepToExpert(conversion, startsFromImage, isHigh);
    } else if (task == "t2v-14B" || task == "t2i-14B") {
        conversion.job().set("model.variant", "2.1-T2V-14B");
    }
}

/// The encoders are often named only by the commands that fill its cache.
void convertMusubiEncoders(Conversion& conversion, const Invocation& invocation) {
    const Json keys{{"--vae", "vae"},
                    {"--video_vae", "vae"},
                    {"--audio_vae", "audio_vae"},
                    {"--t5", "text_encoder"},
                    {"--text_encoder", "text_encoder"},
                    {"--text_encoder1", "text_encoder"},
                    {"--text_encoder2", "text_encoder_2"},
                    {"--clip", "image_encoder"}};
    for (const auto& [name, component] : keys.items()) {
        for (const Json& options : invocation.encodings) {
            if (!conversion.has(name) && options.contains(name)) conversion.offer(name, options.at(name));
        }
        if (const auto path = conversion.takeText(name))
            conversion.setPath(name, std::string(kComponentPrefix) + component.get<std::string>(), *path);
    }
}

/// Offers each "name=value" of a list as the option "<list> name".
void offerMusubiArguments(Conversion& conversion, const std::string& list) {
    const std::string prefix = list + " ";
    for (const std::string& argument : conversion.takeList(list)) {
        const std::string name = argument.substr(0, argument.find('='));
        conversion.offer(prefix + name, argument.substr(std::min(name.size() + 1, argument.size())));
    }
}

/// "lora", "lokr" or "dora", for its own modules and for LyCORIS's.
std::string musubiAdapter(Conversion& conversion, const std::string& module) {
    if (module.empty() || mentions(module, "networks.lora")) return "lora";
    if (!mentions(module, "networks.lokr") && !mentions(module, "lycoris"))
        conversion.refuse({"import.kind.adapter", {{"name", module}}});
    offerMusubiArguments(conversion, "--network_args");
    std::string kind =
        mentions(module, "lycoris") ? conversion.takeText("--network_args algo").value_or("lora") : "lokr";
    if (kind == "locon") kind = "lora";
    if (conversion.takeFlag("--network_args dora_wd") == true) kind = kind == "lora" ? "dora" : kind + " + DoRA";
    if (kind != "lora" && kind != "lokr" && kind != "dora")
        conversion.refuse({"import.kind.adapter", {{"name", kind}}});
    return kind;
}

void convertMusubiLora(Conversion& conversion, const std::string& kind) {
    conversion.job().set("train.method", kind);
    conversion.assume({{"--network_dim", 4}, {"--network_alpha", 1}});
    conversion.carry({{"--network_weights", "train.initial_lora"}});
    const std::optional<double> rank = conversion.takeNumber("--network_dim");
    // An alpha of 0 stands for the rank.
    const double alpha = conversion.takeNumber("--network_alpha").value_or(0);
    // People ask for a LoKr's whole blocks with an enormous rank.
    const bool isWhole = kind == "lokr" && (conversion.takeFlag("--network_args full_matrix") == true ||
                                            rank >= findSetting("train.lora_rank").maximum);
    if (rank && !isWhole) conversion.set("--network_dim", "train.lora_rank", *rank);
    if (alpha != 0 && !isWhole) conversion.set("--network_alpha", "train.lora_alpha", alpha);
    if (kind == "lokr") carryLokr(conversion, "--network_args factor", isWhole);
}

void convertMusubiNoise(Conversion& conversion) {
    const std::string sampling = conversion.takeText("--timestep_sampling").value_or("sigma");
    const double shift = conversion.takeNumber("--discrete_flow_shift").value_or(1);
    const bool isEven =
        sampling == "uniform" || (sampling == "sigma" && conversion.takeText("--weighting_scheme") != "logit_normal");
    if (sampling == "logsnr" || sampling.starts_with("qinglong")) {
        conversion.omit("--timestep_sampling", Message{"import.value_unknown"});
    } else {
        conversion.job().set("train.timestep_distribution", isEven ? "uniform" : "logit_normal");
    }
    // The other kinds of shift follow the picture's size, as the model's own does here.
    if (sampling == "shift" || sampling == "sigma")
        conversion.set("--discrete_flow_shift", "train.timestep_shift", shift);
    if (sampling == "uniform" || sampling == "sigmoid") conversion.job().set("train.timestep_shift", 1);
    if (conversion.takeText("--weighting_scheme").value_or("none") != "none")
        conversion.omit("--weighting_scheme", Message{"import.no_equivalent"});
    conversion.carry({{"--min_timestep", "train.timestep_min"}, {"--max_timestep", "train.timestep_max"}});
}

void convertMusubiUpdates(Conversion& conversion) {
    conversion.assume({{"--learning_rate", 2e-6}});
    if (conversion.has("--max_train_epochs")) {
        conversion.omitAll({"--max_train_steps"}, {"import.unused", {{"format", "musubi-tuner"}}});
    } else {
        conversion.assume({{"--max_train_steps", 1600}});
    }
    carryOptimizer(conversion, "--optimizer_type", "--learning_rate");
    offerMusubiArguments(conversion, "--optimizer_args");
    conversion.carry({{"--max_train_epochs", "train.epochs"},
                      {"--max_train_steps", "train.steps"},
                      {"--optimizer_args weight_decay", "train.weight_decay"},
                      {"--max_grad_norm", "train.max_grad_norm"},
                      {"--seed", "seed"}});
    conversion.carryChoice(
        "--lr_scheduler", "train.schedule",
        {{"constant", "constant"}, {"constant_with_warmup", "constant"}, {"linear", "linear"}, {"cosine", "cosine"}});
    conversion.setWarmup("--lr_warmup_steps");
}

/// Danlu reads the file itself as a dataset, but for its batch sizes.
void convertMusubiData(Conversion& conversion) {
    const std::optional<std::string> path = conversion.takeText("--dataset_config");
    if (path) conversion.setPath("--dataset_config", "data.path", *path);
    const Json config = path ? conversion.readTomlBeside("batch_size", *path) : Json();
    std::vector<Json> batches;
    const Json general = config.is_object() ? config.value("general", Json()) : Json();
    for (const Json& dataset : config.is_object() ? config.value("datasets", Json()) : Json()) {
        const Json& holder = dataset.contains("batch_size") ? dataset : general;
        batches.push_back(holder.contains("batch_size") ? holder.at("batch_size") : Json(1));
    }
    if (!batches.empty()) conversion.offer("batch_size", batches.front());
    if (std::ranges::adjacent_find(batches, std::not_equal_to()) != batches.end())
        conversion.note({"import.first_value", {{"name", "batch_size"}}});
    const int each = conversion.takeCount("batch_size").value_or(1);
    conversion.setBatch("batch_size", each, conversion.takeCount("--gradient_accumulation_steps").value_or(1));
}

std::vector<Json> musubiPromptsIn(const std::string& text, const fs::path& file, bool isDistilled) {
    const Json flags{{"w", "width"},    {"h", "height"}, {"f", "frames"},
                     {"d", "seed"},     {"s", "steps"},  {"fs", "shift"},
                     {"n", "negative"}, {"i", "image"},  {isDistilled ? "g" : "l", "guidance"}};
    const Json keys{{"frame_count", "frames"},        {"sample_steps", "steps"},
                    {"discrete_flow_shift", "shift"}, {"negative_prompt", "negative"},
                    {"image_path", "image"},          {isDistilled ? "guidance_scale" : "cfg_scale", "guidance"}};
    Json listed = Json::array();
    Json common = Json::object();
    if (extensionOf(file) == ".json") {
        listed = parseSetupJson(text, file);
    } else if (extensionOf(file) == ".toml") {
        common = parseSetupToml(text, file).value("prompt", common);
        if (!common.is_object()) return {};
        listed = common.value("subset", listed);
        common.erase("subset");
    } else {
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            if (!trimmed(line).empty() && !line.starts_with('#')) listed.push_back(line);
        }
    }
    std::vector<Json> entries;
    for (const Json& entry : listed) {
        Json whole = common;
        if (entry.is_object()) whole.update(entry);
        entries.push_back(entry.is_string() ? readPromptLine(entry, flags) : withKeysRenamed(whole, keys));
    }
    return entries;
}

void convertMusubiPreviews(Conversion& conversion, const std::string& model) {
    conversion.carry({{"--sample_every_n_steps", "preview.every"}});
    conversion.omitAll({"--sample_at_first", "--sample_every_n_epochs"}, Message{"import.previews_with_saves"});
    const std::optional<std::string> path = conversion.takeText("--sample_prompts");
    const std::optional<std::string> text = path ? conversion.readBeside("--sample_prompts", *path) : std::nullopt;
    if (!path || !text) return;
    setPreviews(conversion, "--sample_prompts", musubiPromptsIn(*text, conversion.locate(*path), model == "hv"));
    // For Z-Image it counts guidance from 0, as diffusers does.
    if (const double guidance = conversion.job().values().value("preview.guidance", 1.0);
        model == "zimage" && guidance > 1) {
        conversion.set("--sample_prompts", "preview.guidance", guidance + 1);
    }
}

}  // namespace

bool isMusubiConfig(const Json& config) {
    return config.is_object() && musubiOptionsIn(config).contains("--dit");
}

void offerMusubiConfig(Conversion& conversion, const Json& config) {
    const Json options = config.is_object() ? musubiOptionsIn(config) : Json::object();
    for (const auto& [name, value] : options.items()) {
        if (!conversion.has(name)) conversion.offer(name, value);
    }
}

void convertMusubi(Conversion& conversion, const Invocation& invocation) {
    if (const auto path = conversion.takeText("--config_file")) {
        const std::string file = path->ends_with(".toml") ? *path : *path + ".toml";
        offerMusubiConfig(conversion, parseSetupToml(conversion.readRequired(file), conversion.locate(file)));
    }
    const std::string module = conversion.takeText("--network_module").value_or("");
    const std::string model = musubiModel(conversion, invocation.script, module);
    if (!module.empty() || invocation.script.ends_with("_network.py")) {
        convertMusubiLora(conversion, musubiAdapter(conversion, module));
    } else {
        conversion.job().set("train.method", "full");
    }

    (model == "minimax_h3" ? convertMusubiMiniMax : convertMusubiNoise)(conversion);
    if (const auto transformer = conversion.takeText("--dit")) {
        conversion.setPath("--dit", "model.path", *transformer);
        if (model == "wan") convertMusubiWan(conversion, *transformer);
    }
    convertMusubiEncoders(conversion, invocation);
    convertMusubiData(conversion);
    convertMusubiUpdates(conversion);
    convertMusubiPreviews(conversion, model);
    if (model == "zimage" || model == "krea2") finishForPictures(conversion, "--base_weights");
    if (model == "minimax_h3") finishForMiniMax(conversion);
    if (const auto turbo = conversion.takeText("--turbo_dit"))
        conversion.setPath("--turbo_dit", "preview.turbo", *turbo);
    carryPrecision(conversion, "--mixed_precision");
    carrySaving(conversion, "--save_every_n_steps", "--save_every_n_epochs");
    if (conversion.takeFlag("--fp8_base") == true) storeBaseIn(conversion, "fp8");
    if (conversion.takeFlag("--convrot_int8") == true) storeBaseIn(conversion, "int8", "auto");
    const std::string name = conversion.takeText("--output_name").value_or("");
    if (const auto folder = conversion.takeText("--output_dir"))
        conversion.setPath("--output_dir", "output", fs::path(*folder) / name);

    conversion.omitAll({"--gradient_checkpointing", "--blocks_to_swap", "--block_swap_", "--use_pinned_memory",
                        "--offload_", "--img_in_txt_in_offloading", "--fused_backward_pass", "--full_bf16"},
                       Message{"import.planner_chooses"});
    conversion.omitAll({"--sdpa",
                        "--flash",
                        "--sage_attn",
                        "--xformers",
                        "--split_attn",
                        "--compile",
                        "--dynamo_",
                        "--cuda_",
                        "--ddp_",
                        "--convrot_int8_",
                        "--fp8_",
                        "--vae_",
                        "--num_cpu_threads",
                        "--max_data_loader_",
                        "--persistent_data_loader",
                        "--save_state",
                        "--save_last_",
                        "--mem_eff_save",
                        "--disable_numpy_memmap",
                        "--preserve_distribution_shape"},
                       Message{"import.handled"});
    conversion.omitAll({"--logging_dir", "--log_", "--wandb_"}, Message{"import.logging"});
    conversion.dropSwitchedOff();
}

}  // namespace danlu::setup
