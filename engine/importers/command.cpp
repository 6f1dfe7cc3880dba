#include <algorithm>
#include <cctype>
#include <span>
#include <sstream>

#include "importers/formats.h"
#include "importers/python_literals.h"
#include "importers/recipe.h"

namespace danlu::setup {
namespace {

using WordSpan = std::span<const ShellWord>;

bool isOption(const ShellWord& word) {
    return word.text.starts_with("--") && word.text.size() > 2;
}

/// The launcher's options come before it, and the trainer's after.
WordSpan::iterator scriptIn(WordSpan words) {
    const auto script = std::ranges::find_if(words, [](const ShellWord& word) { return word.text.ends_with(".py"); });
    if (script != words.end()) return script;
    return std::ranges::find_if(words, [](const ShellWord& word) { return word.text.starts_with("fastvideo."); });
}

/// By name, with underscores for inner hyphens. An option without a value is true, and several are joined by commas.
Json readOptions(WordSpan words) {
    Json options = Json::object();
    for (auto word = std::ranges::find_if(words, isOption); word != words.end();) {
        const auto next = std::find_if(word + 1, words.end(), isOption);
        const std::size_t equals = word->text.find('=');
        std::string name = word->text.substr(0, equals);
        std::replace(name.begin() + 2, name.end(), '-', '_');
        std::vector<ShellWord> values(word + 1, next);
        if (equals != std::string::npos) values = {{word->text.substr(equals + 1), word->computed}};
        // What follows a whole value, such as "${EXTRA[@]}", is not part of it.
        if (values.size() > 1 && values.back().computed) values.pop_back();

        std::string joined;
        for (const ShellWord& value : values) joined += (joined.empty() ? "" : ",") + value.text;
        const bool computed = std::ranges::any_of(values, &ShellWord::computed);
        options[name] = computed ? computedValue() : (values.empty() ? Json(true) : Json(joined));
        word = next;
    }
    return options;
}

std::string withoutPadding(const std::string& text) {
    const std::size_t first = text.find_first_not_of(" \t\n'\"");
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\n'\"") - first + 1);
}

/// What matters of the file that `accelerate config` writes has the names of the launcher's options.
void offerAccelerateConfig(Conversion& conversion, const Json& config) {
    if (!config.is_object()) return;
    for (const Json& section : {config, config.value("deepspeed_config", Json())}) {
        for (const std::string key :
             {"num_processes", "mixed_precision", "gradient_accumulation_steps", "gradient_clipping", "zero_stage",
              "offload_optimizer_device", "offload_param_device", "deepspeed_config_file"}) {
            if (section.contains(key) && !conversion.has("--" + key)) conversion.offer("--" + key, section.at(key));
        }
    }
}

void convertAccelerate(Conversion& conversion, const std::optional<std::string>& configFile) {
    if (configFile) offerAccelerateConfig(conversion, conversion.readYamlBeside("--config_file", *configFile));
    conversion.carry({{"--zero_stage", "parallel.stage"}, {"--gradient_clipping", "train.max_grad_norm"}});
    if (conversion.takeText("--offload_optimizer_device").value_or("none") != "none") conversion.offload("optimizer");
    if (conversion.takeText("--offload_param_device").value_or("none") != "none") conversion.offload("weights");
    if (conversion.has("--deepspeed_config_file")) {
        offerDeepSpeedFile(conversion, "--deepspeed_config_file");
        convertDeepSpeed(conversion, false);
    }
}

void convertDevices(Conversion& conversion, const ShellCommand& command) {
    const std::string& visible = command.visibleDevices;
    std::optional<int> gpus;
    if (!visible.empty() && visible.find_first_not_of("0123456789,") == std::string::npos) {
        conversion.set("CUDA_VISIBLE_DEVICES", "parallel.devices", visible);
        gpus = static_cast<int>(splitAtCommas(visible).size());
    }
    const std::int64_t machines = conversion.takeCount("--nnodes").value_or(1);
    if (const auto each = conversion.takeCount("--nproc_per_node")) {
        gpus = static_cast<int>(std::min<std::int64_t>(machines * *each, 1 << 20));
    }
    for (const char* total : {"--num_processes", "--num_gpus"}) {
        if (const auto count = conversion.takeCount(total)) gpus = count;
    }
    if (gpus) conversion.setGpus(*gpus);
    conversion.omitAll({"--master_", "--main_process_", "--rdzv", "--node_rank", "--machine_rank", "--num_machines",
                        "--standalone", "--multi_gpu", "--use_deepspeed", "--zero3_"},
                       Message{"import.handled"});
}

}  // namespace

std::vector<std::string> splitAtCommas(const std::string& text) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, ',');) {
        if (!withoutPadding(part).empty()) parts.push_back(withoutPadding(part));
    }
    return parts;
}

bool mentions(std::string text, std::string_view word) {
    std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return text.find(word) != std::string::npos;
}

Invocation invocationOf(const ShellCommand& command) {
    const WordSpan words(command.words);
    const auto script = scriptIn(words);
    if (script == words.end()) return {};
    const WordSpan rest(script + 1, words.end());
    const bool hasArgument = !rest.empty() && !isOption(rest.front()) && !rest.front().computed;
    return {script->text, hasArgument ? rest.front().text : "", readOptions(rest)};
}

bool onlyEncodes(const Invocation& invocation) {
    return mentions(toLine(invocation.options.value("--task", Json())), "data_process") ||
           mentions(invocation.script, "preprocess") || mentions(fs::path(invocation.script).filename(), "cache_");
}

std::string trainerOf(const ShellCommand& command) {
    const Invocation invocation = invocationOf(command);
    const std::string& script = invocation.script;
    const auto hasAny = [&](Conversion::Names names) {
        return std::ranges::any_of(names, [&](std::string_view name) { return invocation.options.contains(name); });
    };
    if (script.empty() || onlyEncodes(invocation)) return {};
    if (hasAny({"--dataset_base_path", "--model_id_with_origin_paths", "--model_paths", "--lora_base_model"}) ||
        (hasAny({"--dataset_path"}) && hasAny({"--dit_path", "--train_architecture"}))) {
        return "DiffSynth";
    }
    if (hasAny({"--data_json_path", "--train_sp_batch_size", "--num_latent_t"}) ||
        (mentions(script, "fastvideo") && mentions(script, "train"))) {
        return "FastVideo";
    }
    if (hasAny({"--train_data"}) && hasAny({"--model_dir"}) && hasAny({"--model"})) return "CosyVoice";
    if (mentions(fs::path(script).filename(), "_train") && hasAny({"--dit", "--config_file"})) return "musubi-tuner";
    if (hasAny({"--deepspeed"}) && mentions(toLine(invocation.options.value("--config", Json())), ".toml"))
        return "diffusion-pipe";
    return fs::path(script).filename() == "train.py" && invocation.argument.ends_with(".py") ? "Open-Sora" : "";
}

void offerCommand(Conversion& conversion, const ShellCommand& command) {
    const WordSpan words(command.words);
    const auto script = scriptIn(words);
    conversion.offerAll(readOptions({words.begin(), script}));
    // A trainer may have an option of this name too.
    const std::optional<std::string> launcherConfig = conversion.takeText("--config_file");
    conversion.offerAll(readOptions({script + 1, words.end()}));
    convertAccelerate(conversion, launcherConfig);
    convertDevices(conversion, command);
    carryPrecision(conversion, "--mixed_precision");
}

}  // namespace danlu::setup
