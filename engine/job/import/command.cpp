#include <algorithm>
#include <span>
#include <sstream>

#include "job/import/formats.h"
#include "job/import/python_literals.h"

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

/// `accelerate config` writes one "key: value" a line, and the keys that matter here are unique at any depth.
void offerAccelerateConfig(Conversion& conversion, const std::string& text) {
    const Json meanings{{"num_processes", "--num_processes"},
                        {"mixed_precision", "--mixed_precision"},
                        {"gradient_accumulation_steps", "--gradient_accumulation_steps"},
                        {"gradient_clipping", "--gradient_clipping"},
                        {"zero_stage", "--zero_stage"},
                        {"offload_optimizer_device", "--offload_optimizer_device"},
                        {"offload_param_device", "--offload_param_device"},
                        {"deepspeed_config_file", "--deepspeed_config_file"}};
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        line = line.substr(0, line.find(" #"));
        const std::size_t colon = line.find(':');
        const std::string name = meanings.value(withoutPadding(line.substr(0, colon)), "");
        if (colon == std::string::npos || name.empty() || conversion.has(name)) continue;
        conversion.offer(name, withoutPadding(line.substr(colon + 1)));
    }
}

void convertAccelerate(Conversion& conversion) {
    if (const auto path = conversion.takeText("--config_file")) {
        if (const auto text = conversion.readBeside("--config_file", *path)) offerAccelerateConfig(conversion, *text);
    }
    conversion.carry({{"--zero_stage", "parallel.stage"}, {"--gradient_clipping", "train.max_grad_norm"}});
    if (conversion.takeText("--offload_optimizer_device").value_or("none") != "none") conversion.offload("optimizer");
    if (conversion.takeText("--offload_param_device").value_or("none") != "none") conversion.offload("weights");
    if (const auto path = conversion.takeText("--deepspeed_config_file")) {
        const std::optional<std::string> text = conversion.readBeside("--deepspeed_config_file", *path);
        const Json config = text ? parseLenientJson(*text) : Json::object();
        if (config.is_null()) conversion.omit("--deepspeed_config_file", {"import_json_damaged", {{"path", *path}}});
        if (config.is_object()) conversion.offerAll(config);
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

std::string trainerOf(const ShellCommand& command) {
    const WordSpan words(command.words);
    const auto script = scriptIn(words);
    if (script == words.end()) return {};
    const Json options = readOptions({script + 1, words.end()});
    const auto hasAny = [&](Conversion::Names names) {
        return std::ranges::any_of(names, [&](std::string_view name) { return options.contains(name); });
    };
    // Both trainers have a step that only encodes the dataset.
    const std::string task = toLine(options.value("--task", Json()));
    if (task.find("data_process") != std::string::npos || script->text.find("preprocess") != std::string::npos)
        return {};
    if (hasAny({"--dataset_base_path", "--model_id_with_origin_paths", "--model_paths", "--lora_base_model"}) ||
        (hasAny({"--dataset_path"}) && hasAny({"--dit_path", "--train_architecture"}))) {
        return "DiffSynth";
    }
    const bool isFastVideo =
        hasAny({"--data_json_path", "--train_sp_batch_size", "--num_latent_t"}) ||
        (script->text.find("fastvideo") != std::string::npos && script->text.find("train") != std::string::npos);
    return isFastVideo ? "FastVideo" : "";
}

void offerCommand(Conversion& conversion, const ShellCommand& command) {
    const WordSpan words(command.words);
    const auto script = scriptIn(words);
    conversion.offerAll(readOptions({words.begin(), script}));
    conversion.offerAll(readOptions({script + 1, words.end()}));
    convertAccelerate(conversion);
    convertDevices(conversion, command);
    conversion.carryChoice("--mixed_precision", "train.precision",
                           {{"bf16", "bf16"}, {"fp16", "fp16"}, {"no", "auto"}});
}

}  // namespace danlu::setup
