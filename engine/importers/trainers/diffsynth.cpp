#include <algorithm>
#include <cmath>

#include "importers/documents.h"
#include "importers/formats.h"
#include "importers/recipe.h"
#include "importers/trainers/minimax_setups.h"

namespace danlu::setup {
namespace {

/// DiffSynth trains Wan on a schedule with this shift.
constexpr double kShift = 5;

/// DiffSynth tells its files apart by their tensors. They need not be on this machine, so their names must do.
std::string componentOf(const std::string& path) {
    const std::string name = fs::path(path).filename();
    if (mentions(name, "vae")) return "vae";
    if (mentions(name, "t5")) return "text_encoder";
    return mentions(name, "clip") ? "image_encoder" : "transformer";
}

/// A file of a downloaded repository stands for all of it.
std::string modelAround(const std::string& file) {
    const fs::path path(file);
    if (!path.filename().string().starts_with("diffusion_pytorch_model") || !path.has_parent_path()) return file;
    const fs::path folder = path.parent_path();
    return folder.filename().string().ends_with("_noise_model") ? folder.parent_path() : folder;
}

/// Refuses the models that DiffSynth trains and Danlu does not, and keeps to the one expert that a setup loads.
void noteTransformer(Conversion& conversion, const std::string& file) {
    for (const char* relative : {"vace", "-fun-", "flf2v", "s2v", "animate", "dancer", "speedcontrol", "longcat",
                                 "video-as-prompt", "krea-realtime"}) {
        if (mentions(file, relative))
            conversion.refuse({"import.kind.model", {{"name", file.substr(0, file.find(':'))}}});
    }
    if (mentions(file, "high_noise") || mentions(file, "low_noise"))
        keepToExpert(conversion, mentions(file, "i2v") || conversion.has("--extra_inputs"),
                     mentions(file, "high_noise"));
}

void setModelFiles(Conversion& conversion, const std::string& name, const std::vector<std::string>& files) {
    const auto transformer = std::ranges::find(files, "transformer", componentOf);
    const std::string model = transformer == files.end() ? "" : modelAround(*transformer);
    if (!model.empty()) {
        noteTransformer(conversion, *transformer);
        conversion.setPath(name, "model.path", model);
    }
    for (const std::string& file : files) {
        const std::string component = componentOf(file);
        if (component == "transformer" || fs::path(file).parent_path() == model) continue;
        conversion.setPath(name, "model.components." + component, file);
    }
}

void convertModelPaths(Conversion& conversion) {
    if (const auto listed = conversion.takeText("--model_paths")) {
        std::vector<std::string> files;
        // An inner list holds the shards of one component.
        for (const Json& entry : parseSetupJson(*listed, "--model_paths")) {
            const Json& file = entry.is_array() && !entry.empty() ? entry.front() : entry;
            if (file.is_string()) files.push_back(file);
        }
        if (files.empty()) conversion.omit("--model_paths", Message{"import.value_unknown"});
        setModelFiles(conversion, "--model_paths", files);
    }
    std::vector<std::string> files;
    for (const char* name : {"--dit_path", "--text_encoder_path", "--vae_path", "--image_encoder_path"}) {
        const std::vector<std::string> shards = splitAtCommas(conversion.takeText(name).value_or(""));
        if (!shards.empty()) files.push_back(shards.front());
    }
    setModelFiles(conversion, "--dit_path", files);
}

/// "owner/name:pattern,...". The repository that has the transformer has the other parts too.
void convertModelId(Conversion& conversion) {
    const std::string name = "--model_id_with_origin_paths";
    const std::vector<std::string> entries = splitAtCommas(conversion.takeText(name).value_or(""));
    const auto transformer = std::ranges::find(entries, "transformer", [](const std::string& entry) {
        return componentOf(entry.substr(entry.find(':') + 1));
    });
    if (transformer == entries.end()) {
        if (!entries.empty()) conversion.omit(name, Message{"import.component_on_hub"});
        return;
    }
    noteTransformer(conversion, *transformer);
    const std::string id = transformer->substr(0, transformer->find(':'));
    const fs::path downloaded = conversion.locate("models/" + id);
    std::error_code ignored;
    conversion.setPath(name, "model.path", fs::is_directory(downloaded, ignored) ? downloaded.string() : id);
}

/// In split training, the command's dataset is a cache. The clips are those of the command that wrote it.
void offerOriginalClips(Conversion& conversion, const std::vector<Json>& encodings) {
    const fs::path cache = conversion.locate(conversion.takeText("--dataset_base_path").value_or("")) / "";
    const auto encoding = std::ranges::find_if(encodings, [&](const Json& options) {
        const Json output = options.value("--output_path", Json());
        return output.is_string() && conversion.locate(output) / "" == cache;
    });
    if (encoding == encodings.end()) return conversion.omit("--dataset_base_path", Message{"import.diffsynth_cache"});
    for (const char* name : {"--dataset_base_path", "--dataset_metadata_path", "--width", "--height", "--num_frames"}) {
        if (encoding->contains(name)) conversion.offer(name, encoding->at(name));
    }
}

void refuseOtherTasks(Conversion& conversion, const std::string& script, const std::string& task) {
    if (mentions(task, "distill")) conversion.refuse(Message{"import.kind.distillation"});
    if (task != "train" && !task.starts_with("sft")) conversion.refuse({"import.kind.method", {{"name", task}}});
    // Each family has its script at examples/FAMILY/model_training/train.py.
    const fs::path folder = fs::path(script).parent_path();
    if (const std::string family = folder.parent_path().filename();
        folder.filename() == "model_training" && !family.empty() && family != "wanvideo" && family != "minimax_h3" &&
        family != "." && family != "..") {
        conversion.refuse({"import.kind.model", {{"name", family}}});
    }
    for (const std::string& input : conversion.takeList("--extra_inputs")) {
        if (input != "input_image") conversion.refuse({"import.kind.input", {{"name", input}}});
    }
}

void convertDiffSynthData(Conversion& conversion) {
    const std::optional<std::string> folder = conversion.takeText("--dataset_base_path");
    const std::optional<std::string> manifest = conversion.takeText("--dataset_metadata_path");
    if (manifest || folder) conversion.setPath("--dataset_base_path", "data.path", manifest ? *manifest : *folder);
    if (manifest && folder && conversion.locate(*manifest).parent_path() / "" != conversion.locate(*folder) / "") {
        conversion.omit("--dataset_base_path", Message{"import.manifest_elsewhere"});
    }
    conversion.carry({{"--dataset_path", "data.path"},
                      {"--dataset_repeat", "data.repeats"},
                      {"--width", "data.width"},
                      {"--height", "data.height"},
                      {"--num_frames", "data.frames"}});
    // DiffSynth trains on the head of each clip, so its epoch has one sample of each.
    conversion.job().set("data.windows", 1);
}

void convertMethod(Conversion& conversion, bool isEarly) {
    const bool isLora = isEarly ? conversion.takeText("--train_architecture").value_or("lora") == "lora"
                                : conversion.has("--lora_base_model");
    conversion.job().set("train.method", isLora ? "lora" : "full");
    for (const char* name : {"--lora_base_model", "--trainable_models"}) {
        const std::string network = conversion.takeText(name).value_or("dit");
        if (network != "dit") conversion.refuse({"import.kind.network", {{"name", network}}});
    }
    if (!isLora) return conversion.omitAll({"--lora_"}, {"import.unused", {{"format", "DiffSynth"}}});
    conversion.carry({{"--lora_rank", "train.lora_rank"},
                      {"--lora_alpha", "train.lora_alpha"},
                      {"--lora_checkpoint", "train.initial_lora"},
                      {"--pretrained_lora_path", "train.initial_lora"}});
    if (const auto targets = conversion.takeText("--lora_target_modules")) {
        conversion.set("--lora_target_modules", "train.lora_targets", splitAtCommas(*targets));
    }
    if (const auto models = conversion.takeText("--fp8_models"); models && models->find("dit") != std::string::npos) {
        conversion.job().set("train.base_precision", "fp8");
        conversion.job().set("train.products", "same");
    } else if (models) {
        conversion.omit("--fp8_models", Message{"import.handled"});
    }
}

/// DiffSynth's boundaries are shares of its schedule, counted from the noisy end.
void convertBoundaries(Conversion& conversion, double shift) {
    for (const auto& [name, key] : {std::pair("--max_timestep_boundary", "train.timestep_min"),
                                    std::pair("--min_timestep_boundary", "train.timestep_max")}) {
        const std::optional<double> share = conversion.takeNumber(name);
        if (!share) continue;
        const double level = 1 - std::clamp(*share, 0.0, 1.0);
        const double timestep = std::round(1000 * shift * level / (1 + (shift - 1) * level));
        conversion.set(name, key, timestep);
        conversion.note(Message{"import.boundary", {{"name", name}, {"key", key}, {"timestep", timestep}}});
    }
}

void convertDiffSynthMemory(Conversion& conversion) {
    const bool offloads = conversion.takeFlag("--use_gradient_checkpointing_offload") == true;
    if (conversion.takeFlag("--use_gradient_checkpointing") == true || offloads) {
        conversion.job().set("parallel.checkpointing", "full");
    }
    if (offloads) conversion.offload("activations");
    if (conversion.takeFlag("--enable_model_cpu_offload") == true) conversion.offload("weights");
    if (conversion.takeFlag("--enable_optimizer_cpu_offload") == true) conversion.offload("optimizer");
    conversion.carryChoice("--training_strategy", "parallel.stage",
                           {{"deepspeed_stage_1", 1}, {"deepspeed_stage_2", 2}, {"deepspeed_stage_3", 3}});
}

}  // namespace

void convertDiffSynth(Conversion& conversion, const Invocation& invocation) {
    // Releases up to 1.1.7 had one script with other names and defaults.
    const bool isEarly = conversion.has("--dataset_path");
    Json defaults{{isEarly ? "--max_epochs" : "--num_epochs", 1}, {"--learning_rate", isEarly ? 1e-5 : 1e-4}};
    if (conversion.has("--lora_base_model")) defaults["--lora_rank"] = 32;
    conversion.assume(defaults);

    const bool isMiniMax = mentions(invocation.script, "minimax_h3");
    if (isMiniMax) convertDiffSynthMiniMax(conversion);
    convertModelId(conversion);
    convertModelPaths(conversion);
    const std::string task = conversion.takeText("--task").value_or("sft");
    refuseOtherTasks(conversion, invocation.script, task);
    if (task == "sft:train") offerOriginalClips(conversion, invocation.encodings);
    convertDiffSynthData(conversion);
    convertMethod(conversion, isEarly);
    convertBoundaries(conversion, isMiniMax ? kMiniMaxShift : kShift);
    if (isMiniMax) finishForMiniMax(conversion);
    convertDiffSynthMemory(conversion);
    conversion.carry({{"--output_path", "output"},
                      {"--learning_rate", "train.learning_rate"},
                      {"--weight_decay", "train.weight_decay"},
                      {"--num_epochs", "train.epochs"},
                      {"--max_epochs", "train.epochs"},
                      {"--save_steps", "train.save_every"}});
    const char* accumulation = isEarly ? "--accumulate_grad_batches" : "--gradient_accumulation_steps";
    conversion.setBatch(accumulation, 1, conversion.takeCount(accumulation).value_or(1));

    conversion.omitAll(
        {"--remove_prefix_in_ckpt", "--dataset_num_workers", "--dataloader_num_workers", "--tile",
         "--find_unused_parameters", "--data_file_keys", "--initialize_model_on_cpu", "--offload_models"},
        Message{"import.handled"});
    conversion.omitAll({"--use_swanlab", "--swanlab_", "--wandb"}, Message{"import.logging"});
}

}  // namespace danlu::setup
