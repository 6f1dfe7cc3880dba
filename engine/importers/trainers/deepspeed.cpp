#include <algorithm>
#include <array>

#include "importers/documents.h"
#include "importers/formats.h"

namespace danlu::setup {
namespace {

void convertOptimizer(Conversion& conversion) {
    const Json adam{{"Adam", "adamw"}, {"AdamW", "adamw"}};
    // DeepSpeed's optimizers have no weight decay unless they are given one.
    if (conversion.has("optimizer.type")) conversion.assume({{"optimizer.params.weight_decay", 0}});
    conversion.carryChoice("optimizer.type", "train.optimizer", adam);
    conversion.carry({{"optimizer.params.lr", "train.learning_rate"},
                      {"optimizer.params.weight_decay", "train.weight_decay"},
                      {"gradient_clipping", "train.max_grad_norm"}});
    const Json fixed{{"optimizer.params.betas", {0.9, 0.999}}, {"optimizer.params.eps", 1e-8}};
    for (const auto& [name, ours] : fixed.items()) {
        const std::optional<Json> theirs = conversion.take(name);
        if (theirs && *theirs != ours) conversion.omit(name, Message{"import.fixed", {{"value", ours.dump()}}});
    }

    conversion.carryChoice("scheduler.type", "train.schedule",
                           {{"WarmupLR", "constant"}, {"WarmupDecayLR", "linear"}, {"WarmupCosineLR", "cosine"}});
    conversion.carry({{"scheduler.params.warmup_num_steps", "train.warmup_steps"},
                      {"scheduler.params.total_num_steps", "train.steps"},
                      {"scheduler.params.warmup_max_lr", "train.learning_rate"}});
}

void convertPrecision(Conversion& conversion) {
    int switchedOff = 0;
    for (const auto& [section, type] : {std::pair("fp16", "fp16"), {"bf16", "bf16"}, {"bfloat16", "bf16"}}) {
        const std::optional<bool> enabled = conversion.takeFlag(std::string(section) + ".enabled");
        if (enabled == true) conversion.job().set("train.precision", type);
        if (enabled == false) ++switchedOff;
    }
    if (switchedOff >= 2) conversion.job().fill({{"train.precision", "fp32"}});
}

void convertMemory(Conversion& conversion) {
    conversion.carry({{"zero_optimization.stage", "parallel.stage"}, {"sequence_parallel_size", "parallel.sequence"}});
    for (const auto& [section, what] : {std::pair("offload_optimizer", "optimizer"), {"offload_param", "weights"}}) {
        const std::string name = std::string("zero_optimization.") + section + ".device";
        const std::string device = conversion.takeText(name).value_or("none");
        if (device != "none") conversion.offload(what);
        if (device == "nvme") conversion.note(Message{"import.nvme", {{"name", name}}});
    }
    if (conversion.takeFlag("zero_optimization.cpu_offload") == true) conversion.offload("optimizer");
    if (conversion.takeFlag("activation_checkpointing.cpu_checkpointing") == true) conversion.offload("activations");
}

void convertBatch(Conversion& conversion) {
    const std::optional<int> whole = conversion.takeCount("train_batch_size");
    const std::optional<int> perGpu = conversion.takeCount("train_micro_batch_size_per_gpu");
    const std::optional<int> accumulation = conversion.takeCount("gradient_accumulation_steps");
    if (whole) {
        conversion.set("train_batch_size", "train.batch", *whole);
    } else if (perGpu || accumulation) {
        conversion.setBatch("train_micro_batch_size_per_gpu", perGpu.value_or(1), accumulation.value_or(1));
    }
}

}  // namespace

void offerDeepSpeedFile(Conversion& conversion, const std::string& option) {
    const std::optional<std::string> path = conversion.takeText(option);
    const std::optional<std::string> text = path ? conversion.readBeside(option, *path) : std::nullopt;
    if (!path || !text) return;
    if (const Json config = parseSetupJson(*text, conversion.locate(*path)); config.is_object())
        conversion.offerAll(config);
}

bool isDeepSpeedConfig(const Json& config) {
    constexpr std::array kTelling{"zero_optimization", "train_batch_size", "train_micro_batch_size_per_gpu",
                                  "gradient_accumulation_steps", "gradient_clipping"};
    return std::ranges::any_of(kTelling, [&](const char* key) { return config.contains(key); });
}

void convertDeepSpeed(Conversion& conversion, bool setsBatch) {
    convertOptimizer(conversion);
    convertPrecision(conversion);
    convertMemory(conversion);
    if (setsBatch) convertBatch(conversion);
    conversion.omitAll({"train_batch_size", "train_micro_batch_size_per_gpu", "gradient_accumulation_steps"},
                       Message{"import.overridden"});
    conversion.omitAll({"zero_", "fp16.", "bf16.", "bfloat16.", "activation_checkpointing.", "aio.", "communication_",
                        "optimizer.params.torch_adam", "optimizer.params.adam_w_mode", "prescale_gradients"},
                       Message{"import.handled"});
    conversion.omitAll({"steps_per_print", "wall_clock_breakdown", "tensorboard.", "wandb.", "csv_monitor."},
                       Message{"import.logging"});
}

}  // namespace danlu::setup
