#include "job/job.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/installation.h"
#include "job/course/time_limit.h"
#include "job/settings.h"

namespace danlu {
namespace {

template <class Value>
std::optional<Value> optionalAt(const JobFile& file, const std::string& key) {
    return file.has(key) ? std::optional(file.at(key).get<Value>()) : std::nullopt;
}

/// A choice of a setting, and what it stands for.
template <class Value>
struct NamedChoice {
    std::string_view name;
    Value value;
};

constexpr auto kAdapterKinds = std::to_array<NamedChoice<AdapterKind>>(
    {{"lora", AdapterKind::Lora}, {"lokr", AdapterKind::Lokr}, {"dora", AdapterKind::Dora}});
constexpr auto kBaseFormats = std::to_array<NamedChoice<BaseFormat>>({{"same", BaseFormat::Dense},
                                                                      {"fp8", BaseFormat::Fp8Rows},
                                                                      {"int8", BaseFormat::Int8Rows},
                                                                      {"nf4", BaseFormat::Nf4Blocks},
                                                                      {"gguf", BaseFormat::GgufBlocks}});
constexpr auto kProducts =
    std::to_array<NamedChoice<Products>>({{"same", Products::Same}, {"8bit", Products::EightBit}});
constexpr auto kOptimizers = std::to_array<NamedChoice<std::pair<OptimizerKind, StateFormat>>>(
    {{"adamw", {OptimizerKind::AdamW, StateFormat::Fp32}},
     {"adamw8bit", {OptimizerKind::AdamW, StateFormat::Int8}},
     {"prodigy", {OptimizerKind::Prodigy, StateFormat::Fp32}}});

/// Empty for a choice that the table lacks, such as "auto".
template <class Value, std::size_t Size>
std::optional<Value> chosenValue(const std::array<NamedChoice<Value>, Size>& choices, const std::string& name) {
    const auto found = std::ranges::find(choices, name, &NamedChoice<Value>::name);
    return found == choices.end() ? std::nullopt : std::optional(found->value);
}

template <class Value, std::size_t Size>
std::string choiceName(const std::array<NamedChoice<Value>, Size>& choices, const Value& value) {
    return std::string(
        choices.at(std::ranges::find(choices, value, &NamedChoice<Value>::value) - choices.begin()).name);
}

OptimizerSettings readOptimizer(const JobFile& file) {
    const auto [kind, stateFormat] =
        chosenValue(kOptimizers, file.at("train.optimizer")).value_or(kOptimizers.front().value);
    // Such a rate was meant for AdamW. Prodigy would multiply its own by it, and learn nothing.
    constexpr double kLeastProdigyRate = 0.01;
    if (const double rate = file.at("train.learning_rate"); kind == OptimizerKind::Prodigy && rate < kLeastProdigyRate)
        throw InputError("prodigy_rate_small", {{"rate", rate}});
    return {.weightDecay = file.at("train.weight_decay"),
            .maxGradNorm = file.at("train.max_grad_norm"),
            .emaDecay = file.at("train.ema_decay"),
            .kind = kind,
            .stateFormat = stateFormat};
}

DrawSettings readDraws(const JobFile& file) {
    // A job without these keys draws its noise levels from the whole range.
    const Json& values = file.values();
    const double lowest = values.value("train.timestep_min", 0.0);
    const double highest = values.value("train.timestep_max", 1000.0);
    if (lowest > highest) throw InputError("timestep_range_empty", {{"minimum", lowest}, {"maximum", highest}});
    return {.batch = file.at("train.batch"),
            .captionDropout = values.value("train.caption_dropout", 0.0),
            .logitNormal = values.value("train.timestep_distribution", "") == "logit_normal",
            .shift = optionalAt<double>(file, "train.timestep_shift"),
            .lowestSigma = lowest / 1000,
            .highestSigma = highest / 1000,
            .maskRatios = values.value("train.mask_ratios", std::map<std::string, double>()),
            .preservation = values.value("train.preservation", 0.0),
            .maskPreservation = values.value("train.mask_preservation", file.at("train.method") == "full" ? 0.0 : 1.0),
            .guidance = values.value("train.guidance_loss", 1.0),
            .soundWeight = values.value("train.sound_weight", 1.0)};
}

/// Throws InputError if the job asks for a kind of preservation that it cannot have.
void checkPreservation(const Job& job) {
    const auto hasRole = [&](SourceRole role) { return std::ranges::count(job.data, role, &DataSource::role) > 0; };
    if (!hasRole(SourceRole::Teach)) throw InputError("sources_teach_nothing");
    const bool preserves = job.draws.preservation > 0;
    for (const auto& [key, isAsked] : {std::pair("train.preservation", preserves),
                                       std::pair("train.mask_preservation", job.draws.maskPreservation > 0),
                                       std::pair("data.role", hasRole(SourceRole::Preserve))}) {
        if (isAsked && !job.adapter) throw InputError("preservation_needs_adapter", {{"key", key}});
    }
    if (preserves && job.data.front().captions.trigger.empty()) throw InputError("preservation_needs_trigger");
}

ParallelSettings readParallel(const JobFile& file) {
    return {.devices = file.at("parallel.devices"),
            .hostMemory = optionalAt<std::string>(file, "parallel.host_memory"),
            .stage = optionalAt<int>(file, "parallel.stage"),
            .checkpointing = file.values().value("parallel.checkpointing", Json()),
            .offload = optionalAt<std::vector<std::string>>(file, "parallel.offload"),
            .sequence = optionalAt<int>(file, "parallel.sequence"),
            .microBatch = optionalAt<int>(file, "parallel.micro_batch"),
            .transport = optionalAt<std::string>(file, "parallel.transport"),
            .replay = optionalAt<std::string>(file, "parallel.replay")};
}

}  // namespace

std::string nameOf(AdapterKind kind) {
    return choiceName(kAdapterKinds, kind);
}

std::string nameOf(BaseFormat format) {
    return choiceName(kBaseFormats, format);
}

std::string nameOf(Products products) {
    return choiceName(kProducts, products);
}

std::string nameOf(const OptimizerSettings& settings) {
    return choiceName(kOptimizers, {settings.kind, settings.stateFormat});
}

ModelSource ModelSource::from(const JobFile& file) {
    const auto path = file.at("model.path").get<std::string>();
    ModelSource source{path == kStarter ? starterModelFolder() : fs::path(path),
                       {},
                       file.values().value("model.variant", ""),
                       optionalAt<std::string>(file, "train.part"),
                       file.values().value("model.expert_names", "check") == "check"};
    for (const auto& [key, value] : file.values().items()) {
        if (key.starts_with(kComponentPrefix))
            source.components[key.substr(kComponentPrefix.size())] = value.get<std::string>();
    }
    return source;
}

ExportSettings ExportSettings::from(const JobFile& file) {
    constexpr int kUsualAverage = 3;
    const std::string source = file.values().value("export.from", "last");
    const int best = file.values().value("export.best", 1);
    const bool merges = file.values().value("export.form", "") == "merged";
    const fs::path reference = file.values().value("export.reference", "");
    if (source == "average") return {Source::Average, best > 1 ? best : kUsualAverage, merges, reference};
    return {source == "best" ? Source::Best : Source::Last, best, merges, reference};
}

Job Job::from(const JobFile& file) {
    Job job{
        .output = file.at("output").get<std::string>(),
        .seed = file.at("seed"),
        .data = readSources(file),
        .steps = optionalAt<int>(file, "train.steps"),
        .epochs = file.values().value("train.epochs", 0),
        .rate = {file.at("train.learning_rate"), file.at("train.schedule"), file.at("train.warmup_steps")},
        .optimizer = readOptimizer(file),
        .draws = readDraws(file),
        .routing = {file.values().value("train.token_routing", 0.0), optionalAt<int>(file, "train.routing_margin")},
        .precision = file.at("train.precision"),
        .baseFormat = chosenValue(kBaseFormats, file.at("train.base_precision")),
        .products = chosenValue(kProducts, file.values().value("train.products", "auto")),
        .saveEvery = file.at("train.save_every"),
        .keepCheckpoints = file.at("train.keep_checkpoints"),
        .validationSamples = file.at("validation.samples"),
        .validationShare = file.values().value("validation.share", 0.0),
        .validateEvery = file.at("validation.every"),
        .validateEveryEpochs = file.values().value("validation.epochs", 0),
        .parallel = readParallel(file),
        .previewEvery = file.at("preview.every"),
        .previewPrompts = file.values().value("preview.prompts", std::vector<std::string>()),
        .exporting = ExportSettings::from(file),
    };
    const bool quantises = job.baseFormat.value_or(BaseFormat::Dense) != BaseFormat::Dense;
    if (const std::optional<AdapterKind> kind = chosenValue(kAdapterKinds, file.at("train.method"))) {
        job.adapter = {*kind,
                       file.at("train.lora_rank"),
                       file.at("train.lora_alpha"),
                       file.values().value("train.lora_targets", std::vector<std::string>()),
                       file.values().value("train.initial_lora", ""),
                       file.values().value("train.lokr_factor", 0)};
        // An alpha that was meant for a rank of 16 or 32 would make it learn almost nothing.
        if (*kind == AdapterKind::Lokr && job.adapter->rank == AdapterSettings::kWholeRank && job.adapter->scale() != 1)
            throw InputError("lokr_alpha_without_rank", {{"alpha", job.adapter->alpha}});
    } else if (quantises || file.has("train.initial_lora")) {
        const char* key = quantises ? "train.base_precision" : "train.initial_lora";
        throw InputError("setting_needs_lora", {{"key", key}});
    }
    checkPreservation(job);
    if (job.products == Products::EightBit) {
        if (!job.adapter) throw InputError("setting_needs_lora", {{"key", "train.products"}});
        if (job.baseFormat && !allowsEightBitProducts(*job.baseFormat))
            throw InputError("products_need_8bit_base", {{"base", nameOf(*job.baseFormat)}});
    }
    return job;
}

void fillDefaults(JobFile& file, Json familyDefaults, Medium medium) {
    for (const Setting& setting : allSettings()) {
        // The family has already said which components it takes.
        if (setting.appliesTo(medium) || setting.namesComponent() || !file.has(setting.key)) continue;
        throw InputError("setting_other_medium",
                         {{"key", setting.key}, {"medium", Message{std::string("medium.") + nameOf(medium)}}});
    }
    if (file.has("train.part") && !familyDefaults.contains("train.part")) throw InputError("parts_unsupported");
    for (const char* key : {"train.guidance_loss", "train.sound_weight"}) {
        if (file.has(key) && !familyDefaults.contains(key)) throw InputError("setting_other_model", {{"key", key}});
    }
    if (file.has("train.epochs") || fillsItsHours(file)) familyDefaults.erase("train.steps");
    if (fillsItsHours(file)) familyDefaults.erase("train.epochs");
    if (file.values().value("train.method", "") == "lokr")
        familyDefaults.update({{"train.lora_rank", AdapterSettings::kWholeRank}, {"train.lokr_factor", 8}});
    if (file.values().value("train.optimizer", "") == "prodigy") familyDefaults["train.learning_rate"] = 1.0;
    fillDataDefaults(file, familyDefaults, medium);
    file.fill(familyDefaults);
    for (const Setting& setting : allSettings()) {
        if (!setting.fallback.is_null() && setting.appliesTo(medium)) file.fill({{setting.key, setting.fallback}});
    }
    for (const auto& [key, leader] :
         {std::pair("train.lora_alpha", "train.lora_rank"), std::pair("preview.width", "data.width"),
          std::pair("preview.height", "data.height"), std::pair("preview.frames", "data.frames"),
          std::pair("preview.seed", "seed")}) {
        if (file.has(leader)) file.fill({{key, file.at(leader)}});
    }
}

}  // namespace danlu
