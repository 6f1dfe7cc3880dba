#include "job/settings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "base/error.h"
#include "job/job_file.h"

namespace danlu {
namespace {

using enum SettingKind;

Setting integer(std::string key, double minimum, double maximum, Json fallback = {}) {
    return {std::move(key), Integer, std::move(fallback), minimum, maximum};
}

Setting number(std::string key, double minimum, double maximum, Json fallback = {}) {
    return {std::move(key), Number, std::move(fallback), minimum, maximum};
}

Setting choice(std::string key, std::vector<std::string> choices, Json fallback = {}, SettingKind kind = Choice) {
    return {.key = std::move(key), .kind = kind, .fallback = std::move(fallback), .choices = std::move(choices)};
}

Setting only(std::vector<Medium> media, Setting setting) {
    setting.media = std::move(media);
    return setting;
}

Setting video(Setting setting) {
    return only({Medium::Video}, std::move(setting));
}

Setting image(Setting setting) {
    return only({Medium::Image}, std::move(setting));
}

Setting visual(Setting setting) {
    return only({Medium::Video, Medium::Image}, std::move(setting));
}

Setting voice(Setting setting) {
    return only({Medium::Voice}, std::move(setting));
}

Setting text(Setting setting) {
    return only({Medium::Text}, std::move(setting));
}

constexpr double kLargestSeed = 9007199254740991;  // The largest integer that every JSON reader keeps exactly.
constexpr double kMostSteps = 100'000'000;

std::vector<Setting> declareSettings() {
    return {
        integer("version", 1, kJobFileVersion, kJobFileVersion),
        {"output", Path},
        integer("seed", 0, kLargestSeed, 42),
        choice("goal", {"style", "subject", "motion", "image_style", "image_subject", "voice", "text"}),

        {"model.path", Path},
        {"model.variant", Text},
        video(choice("model.expert_names", {"check", "ignore"}, "check")),
        {"model.components.transformer", Path},
        video({"model.components.transformer_2", Path}),
        visual({"model.components.vae", Path}),
        video({"model.components.audio_vae", Path}),
        visual({"model.components.text_encoder", Path}),
        video({"model.components.text_encoder_2", Path}),
        video({"model.components.image_encoder", Path}),
        {"model.components.tokenizer", Path},
        video({"model.components.tokenizer_2", Path}),

        {"data.path", Path},
        {"data.encoding", Text},
        visual({"data.caption", Text}),
        visual(integer("data.width", 16, 4096)),
        visual(integer("data.height", 16, 4096)),
        image(choice("data.resolutions", {"256", "512", "768", "1024", "1280", "1536", "2048"}, {}, ChoiceList)),
        video(integer("data.frames", 1, 1025)),
        video(number("data.fps", 0.1, 240)),
        integer("data.repeats", 1, 10'000, 1),
        video(integer("data.still_width", 16, 4096)),
        video(integer("data.still_height", 16, 4096)),
        video(integer("data.still_repeats", 1, 10'000)),
        visual(choice("data.black_bars", {"crop", "keep"}, "crop")),
        video(integer("data.frame_interval", 1, 1000)),
        video(choice("data.bucket_config",
                     {"144p", "256", "240p", "360p", "512", "480p", "720p", "1024", "1080p", "4k"}, {}, BucketConfig)),
        video(number("data.trim_start", 0, 1e6, 0.0)),
        video(number("data.trim_end", 0, 1e6, 0.0)),
        video(integer("data.windows", 1, 10'000, 256)),
        visual(choice("data.from_manifest", {"size", "length", "repeats", "folder_repeats"}, {}, ChoiceList)),
        visual(choice("data.masks", {"files", "transparency", "none"}, "files")),
        visual({"data.mask_folder", Path}),
        visual(number("data.mask_outside", 0, 1, 0.0)),
        visual(number("data.flip", 0, 1, 0.0)),
        visual(choice("data.caption_lines", {"together", "alternatives"}, "together")),
        visual(choice("data.tag_order", {"keep", "shuffle"}, "keep")),
        visual(number("data.tag_dropout", 0, 1, 0.0)),
        visual(integer("data.keep_tags", 0, 1000, 1)),
        visual(integer("data.tag_variants", 1, 256, 8)),
        visual(choice("data.role", {"teach", "regularise", "preserve"}, "teach")),
        visual(number("data.weight", 0.001, 100, 1.0)),
        voice({"data.speaker", Text}),
        text(integer("data.max_tokens", 16, 131'072)),
        {"data.sources", Sources},

        choice("train.method", {"lora", "lokr", "dora", "full"}, "lora"),
        voice({"train.part", ModelChoice}),
        integer("train.lora_rank", 1, 1024),
        number("train.lora_alpha", 0.001, 4096),
        integer("train.lokr_factor", 0, 1024),
        {"train.lora_targets", TextList},
        {"train.initial_lora", Path},
        image({"train.helper_lora", Path}),
        visual({"train.trigger_word", Text}),
        visual(number("train.mask_preservation", 0, 100)),
        visual(number("train.preservation", 0, 100, 0.0)),
        visual({"train.preservation_class", Text}),
        choice("train.quality", {"quick", "balanced", "best"}),
        integer("train.steps", 1, kMostSteps),
        integer("train.epochs", 1, 100'000),
        number("train.hours", 0.0001, 100'000),
        {"train.finish_by", Text},
        integer("train.batch", 1, 4096),
        number("train.learning_rate", 0, 1),
        choice("train.schedule", {"constant", "linear", "cosine"}, "constant"),
        integer("train.warmup_steps", 0, kMostSteps, 0),
        choice("train.optimizer", {"auto", "adamw", "adamw8bit", "prodigy"}, "auto"),
        number("train.weight_decay", 0, 1, 0.01),
        number("train.max_grad_norm", 0, 1e6, 1.0),
        number("train.ema_decay", 0, 0.999999, 0.0),
        visual(number("train.caption_dropout", 0, 1, 0.0)),
        video(number("train.guidance_loss", 1, 20)),
        video(number("train.sound_weight", 0, 100)),
        visual(choice("train.timestep_distribution", {"uniform", "logit_normal"}, "uniform")),
        visual(number("train.timestep_shift", 0.01, 100)),
        visual(number("train.timestep_min", 0, 1000, 0)),
        visual(number("train.timestep_max", 0, 1000, 1000)),
        video(choice("train.mask_ratios",
                     {"mask_no", "mask_image_head", "mask_image_tail", "mask_image_head_tail", "mask_image_random",
                      "mask_quarter_head", "mask_quarter_tail", "mask_quarter_head_tail", "mask_quarter_random"},
                     {}, Shares)),
        choice("train.precision", {"auto", "fp32", "bf16", "fp16"}, "auto"),
        choice("train.base_precision", {"auto", "same", "fp8", "int8", "nf4", "gguf"}, "auto"),
        choice("train.products", {"auto", "same", "8bit"}, "auto"),
        visual(number("train.token_routing", 0, 0.9, 0.0)),
        visual(integer("train.routing_margin", 0, 64)),
        integer("train.save_every", 0, kMostSteps),
        integer("train.keep_checkpoints", 1, 100'000, 5),

        integer("validation.samples", 0, 4096, 0),
        number("validation.share", 0, 0.5, 0.0),
        integer("validation.every", 0, kMostSteps, 100),
        integer("validation.epochs", 0, 100'000, 0),

        {"parallel.devices", Text, "auto"},
        {"parallel.host_memory", Text},
        integer("parallel.stage", 0, 3),
        choice("parallel.checkpointing", {"none", "selective", "full"}, {}, ChoiceOrCounts),
        choice("parallel.offload", {"optimizer", "weights", "activations"}, {}, ChoiceList),
        integer("parallel.sequence", 1, 8),
        integer("parallel.micro_batch", 1, 4096),
        choice("parallel.transport", {"nccl", "direct"}),
        choice("parallel.replay", {"on", "off"}),

        {"preview.prompts", TextList},
        visual({"preview.negative", Text}),
        visual(choice("preview.without_trigger", {"auto", "always", "never"}, "auto")),
        video({"preview.image", Path}),
        image({"preview.turbo", Path}),
        integer("preview.every", 0, kMostSteps),
        visual(choice("preview.idle_card", {"auto", "never"}, "auto")),
        visual(integer("preview.width", 16, 4096)),
        visual(integer("preview.height", 16, 4096)),
        video(integer("preview.frames", 1, 1025)),
        only({Medium::Video, Medium::Image, Medium::Voice}, integer("preview.steps", 1, 1000)),
        only({Medium::Video, Medium::Image, Medium::Voice}, number("preview.guidance", 0, 100)),
        video(number("preview.low_noise_guidance", 0, 100)),
        visual(number("preview.shift", 0.01, 100)),
        integer("preview.seed", 0, kLargestSeed),
        voice({"preview.speaker", Text}),
        voice({"preview.reference", Path}),
        voice({"preview.reference_text", Text}),
        only({Medium::Voice, Medium::Text}, integer("preview.max_tokens", 1, 32'768)),
        text(number("preview.temperature", 0, 10)),
        text(choice("preview.form", {"reply", "reasoning", "continuation"})),

        choice("export.from", {"last", "best", "average"}, "last"),
        integer("export.best", 1, 100, 1),
        voice({"export.reference", Path}),
        text(choice("export.form", {"adapter", "merged"}, "adapter")),
    };
}

std::size_t editDistance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
        }
    }
    return row.back();
}

/// Forgives a wrong section, a clipped name ("rank") and a longer one ("batch_size") more than a wrong word.
std::size_t unlikeness(std::string_view typed, std::string_view known) {
    const std::string_view typedName = typed.substr(typed.rfind('.') + 1);
    const std::string_view knownName = known.substr(known.rfind('.') + 1);
    const bool overlap =
        knownName.find(typedName) != std::string::npos || typedName.find(knownName) != std::string::npos;
    const std::size_t names = editDistance(typedName, knownName);
    const std::size_t sections = editDistance(typed.substr(0, typed.size() - typedName.size()),
                                              known.substr(0, known.size() - knownName.size()));
    return 2 * (overlap ? std::min<std::size_t>(names, 2) : names) + std::min<std::size_t>(sections, 3);
}

bool isProbability(const Json& value) {
    return value.is_number() && value >= 0 && value <= 1;
}

bool addsUpToOne(const Json& shares) {
    double sum = 0;
    for (const Json& share : shares) {
        if (!isProbability(share)) return false;
        sum += share.get<double>();
    }
    return std::abs(sum - 1) <= 1e-6;
}

bool isBucketRule(const std::string& frames, const Json& rule) {
    const bool isLength = !frames.empty() && frames.size() <= 4 && frames.front() != '0' &&
                          frames.find_first_not_of("0123456789") == std::string::npos && std::stoi(frames) <= 1025;
    if (!isLength || !rule.is_array() || rule.empty() || rule.size() > 2 || !isProbability(rule[0])) return false;
    const Json batch = rule.size() > 1 ? rule[1] : Json(0);
    return batch.is_number_integer() && batch >= (rule[0] > 0 ? 1 : 0) && batch <= 4096;
}

bool areBucketRules(const Json& lengths) {
    if (!lengths.is_object()) return false;
    for (const auto& [frames, rule] : lengths.items()) {
        if (!isBucketRule(frames, rule)) return false;
    }
    return true;
}

Json limit(double value) {
    return value == std::floor(value) ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

/// The name must be one that TOML can write without quotes.
bool isComponentKey(std::string_view key) {
    return key.starts_with(kComponentPrefix) && key.size() > kComponentPrefix.size() &&
           key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", kComponentPrefix.size()) ==
               std::string_view::npos;
}

/// Callers keep references to settings, so these too last as long as the program.
const Setting& unlistedComponent(const std::string& key) {
    static std::mutex mutex;
    static std::map<std::string, Setting> made;
    const std::scoped_lock lock(mutex);
    return made.try_emplace(key, Setting{.key = key, .kind = Path, .isListed = false}).first->second;
}

}  // namespace

Message Setting::label() const {
    if (isListed) return {"setting." + key + ".label"};
    return {"setting.other_component.label", {{"part", key.substr(kComponentPrefix.size())}}};
}

Message Setting::help() const {
    return {isListed ? "setting." + key + ".help" : "setting.other_component.help"};
}

bool Setting::appliesTo(Medium medium) const {
    return media.empty() || std::ranges::count(media, medium) > 0;
}

void Setting::check(const Json& value) const {
    const auto require = [&](bool holds, const Message& expected) {
        if (!holds)
            throw InputError("setting_invalid", {{"key", key}, {"value", toLine(value)}, {"expected", expected}});
    };
    const auto inRange = [&] { return value.get<double>() >= minimum && value.get<double>() <= maximum; };
    const auto range = [&] { return Json{{"minimum", limit(minimum)}, {"maximum", limit(maximum)}}; };
    const auto isChoice = [&](const Json& item) {
        return item.is_string() && std::ranges::count(choices, item.get<std::string>()) > 0;
    };
    const auto isListOf = [&](const auto& test) { return value.is_array() && std::ranges::all_of(value, test); };
    const auto isCounts = [&] {
        if (!value.is_object() || value.empty()) return false;
        for (const auto& [name, count] : value.items()) {
            if (!isChoice(name) || !count.is_number_integer() || count < 0 || count > 10'000) return false;
        }
        return true;
    };
    const auto isTableByChoice = [&] {
        if (!value.is_object()) return false;
        for (const auto& entry : value.items()) {
            if (!isChoice(entry.key())) return false;
        }
        return true;
    };
    const Json options{{"choices", choices}};

    switch (kind) {
        case Integer:
            return require(value.is_number_integer() && inRange(), {"expected.integer", range()});
        case Number:
            return require(value.is_number() && inRange(), {"expected.number", range()});
        case Text:
        case ModelChoice:
            return require(value.is_string(), {"expected.text"});
        case Path:
            return require(value.is_string() && !value.get<std::string>().empty(), {"expected.path"});
        case Choice:
            return require(isChoice(value), {"expected.choice", options});
        case ChoiceList:
            return require(isListOf(isChoice), {"expected.choice_list", options});
        case TextList:
            return require(isListOf([](const Json& item) { return item.is_string(); }), {"expected.text_list"});
        case ChoiceOrCounts:
            return require(isChoice(value) || isCounts(), {"expected.choice_or_counts", options});
        case Shares:
            return require(isTableByChoice() && addsUpToOne(value), {"expected.shares", options});
        case BucketConfig:
            return require(isTableByChoice() && std::ranges::all_of(value, areBucketRules),
                           {"expected.bucket_config", options});
        case Sources:
            return require(
                isListOf([](const Json& item) { return item.contains("path") && !item.contains("sources"); }),
                {"expected.sources"});
    }
}

const std::vector<Setting>& allSettings() {
    static const std::vector<Setting> settings = declareSettings();
    return settings;
}

std::vector<std::reference_wrapper<const Setting>> settingsWith(const Json& values) {
    std::vector<std::reference_wrapper<const Setting>> settings(allSettings().begin(), allSettings().end());
    for (const auto& entry : values.items()) {
        if (!isComponentKey(entry.key())) continue;
        const Setting& component = findSetting(entry.key());
        if (component.isListed) continue;
        const auto last = std::ranges::find_if(settings.rbegin(), settings.rend(), &Setting::namesComponent);
        settings.insert(last.base(), std::cref(component));
    }
    return settings;
}

const Setting& findSetting(std::string_view key) {
    const std::vector<Setting>& settings = allSettings();
    if (const auto found = std::ranges::find(settings, key, &Setting::key); found != settings.end()) return *found;
    if (isComponentKey(key)) return unlistedComponent(std::string(key));
    std::vector<std::string> known;
    std::ranges::transform(settings, std::back_inserter(known), &Setting::key);
    throw InputError(unknownSetting(key, known));
}

Message unknownSetting(std::string_view key, std::span<const std::string> known) {
    const auto nearest =
        std::ranges::min_element(known, {}, [&](const std::string& each) { return unlikeness(key, each); });
    return {"setting_unknown", {{"key", key}, {"nearest", *nearest}}};
}

}  // namespace danlu
