#include "importers/recipe.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text_files.h"
#include "importers/formats.h"
#include "job/settings.h"

namespace danlu::setup {
namespace {

std::optional<int> sideIn(const Json& value) {
    const double side = numberIn(value).value_or(0);
    return side >= 1 && side <= kLargestCount ? std::optional(static_cast<int>(side)) : std::nullopt;
}

std::optional<Folders::Size> sizeIn(const Json& value) {
    Json sides = value.is_array() ? value : Json::array({value, value});
    if (const std::size_t cross = value.is_string() ? value.get<std::string>().find('x') : std::string::npos;
        cross != std::string::npos) {
        const auto text = value.get<std::string>();
        sides = Json::array({text.substr(0, cross), text.substr(cross + 1)});
    }
    if (sides.size() < 2 || !sideIn(sides[0]) || !sideIn(sides[1])) return std::nullopt;
    return Folders::Size(*sideIn(sides[0]), *sideIn(sides[1]));
}

}  // namespace

void carryLokr(Conversion& conversion, const std::string& factor, bool isWhole) {
    conversion.job().set("train.method", "lokr");
    conversion.set(factor, "train.lokr_factor", std::max(0.0, conversion.takeNumber(factor).value_or(-1)));
    // Whole blocks are the default here, and LyCORIS gives them no scale.
    if (!isWhole && conversion.job().has("train.lora_rank")) return;
    for (const char* key : {"train.lora_rank", "train.lora_alpha"}) conversion.job().erase(key);
}

void carryOptimizer(Conversion& conversion, const std::string& optimizer, const std::string& rate) {
    const std::string kind = conversion.takeText(optimizer).value_or("adamw");
    const bool isAdam = mentions(kind, "adam") && !mentions(kind, "dadapt");
    const bool isProdigy = mentions(kind, "prodigy");
    if (isAdam && mentions(kind, "8bit")) conversion.job().set("train.optimizer", "adamw8bit");
    if (isProdigy) {
        conversion.job().set("train.optimizer", "prodigy");
        conversion.note(Message{"import.prodigy"});
        // A smaller rate was left over from AdamW, and ai-toolkit too replaces it by 1.
        const double multiplier = conversion.takeNumber(rate).value_or(1);
        if (multiplier >= 0.1) conversion.set(rate, "train.learning_rate", multiplier);
        if (multiplier < 0.1) conversion.omit(rate, Message{"import.prodigy_rate"});
        return;
    }
    if (!isAdam) conversion.omit(optimizer, Message{"import.other_optimizer"});
    // Adafactor and CAME scale their steps as Adam does. D-Adaptation's rate of 1 would ruin a job at once.
    if (isAdam || mentions(kind, "adafactor") || mentions(kind, "came")) {
        conversion.carry({{rate.c_str(), "train.learning_rate"}});
    } else if (conversion.take(rate)) {
        conversion.omit(rate, Message{"import.other_optimizer_rate"});
    }
}

void carryPrecision(Conversion& conversion, const std::string& name) {
    conversion.carryChoice(name, "train.precision",
                           {{"bf16", "bf16"},
                            {"bfloat16", "bf16"},
                            {"bfloat_16", "bf16"},
                            {"fp16", "fp16"},
                            {"float16", "fp16"},
                            {"float_16", "fp16"},
                            {"fp32", "fp32"},
                            {"float32", "fp32"},
                            {"float_32", "fp32"},
                            {"no", "auto"}});
}

void carrySaving(Conversion& conversion, const std::string& inSteps, const std::string& inEpochs) {
    conversion.carry({{inSteps.c_str(), "train.save_every"}, {inEpochs.c_str(), "validation.epochs"}});
    if (conversion.job().has("validation.epochs")) conversion.job().fill({{"train.save_every", 0}});
}

void carryNoiseRange(Conversion& conversion, const std::string& least, const std::string& most) {
    if (const double share = conversion.takeNumber(least).value_or(0); share != 0) {
        conversion.set(least, "train.timestep_min", std::round(1000 * share));
    }
    if (const double share = conversion.takeNumber(most).value_or(1); share != 1) {
        conversion.set(most, "train.timestep_max", std::round(1000 * share));
    }
}

void storeBaseIn(Conversion& conversion, const std::string& base, const std::string& products) {
    if (conversion.job().values().value("train.method", "") == "full") return;
    conversion.job().set("train.base_precision", base);
    conversion.job().set("train.products", products);
}

void keepToExpert(Conversion& conversion, bool startsFromImage, bool isHighNoise) {
    const std::string model = startsFromImage ? "2.2-I2V-A14B" : "2.2-T2V-A14B";
    conversion.job().set("model.variant", model + (isHighNoise ? "-high-noise" : "-low-noise"));
}

void finishForPictures(Conversion& conversion, const std::string& helper) {
    JobFile& job = conversion.job();
    Json sources = job.values().value("data.sources", Json::array());
    for (const Setting& setting : allSettings()) {
        if (setting.appliesTo(Medium::Image)) continue;
        job.erase(setting.key);
        if (!setting.key.starts_with("data.")) continue;
        for (Json& source : sources) source.erase(setting.key.substr(setting.key.find('.') + 1));
    }
    if (!sources.empty()) job.set("data.sources", sources);

    const std::vector<std::string> helpers = conversion.takeList(helper);
    if (helpers.size() > 1) return conversion.omit(helper, Message{"import.no_equivalent"});
    // ai-toolkit names its own on the hub, and those are the ones that a Turbo model takes by itself.
    if (!helpers.empty() && !helpers.front().starts_with("ostris/"))
        conversion.setPath(helper, "train.helper_lora", helpers.front());
}

std::vector<Folders::Size> Folders::takeSizes(const std::string& name) {
    const std::optional<Json> value = m_conversion->take(name);
    if (!value) return {};
    std::vector<Size> sizes;
    for (const Json& entry : value->is_string() ? Json(splitAtCommas(*value)) : *value) {
        if (const std::optional<Size> size = sizeIn(entry)) {
            sizes.push_back(*size);
        } else {
            m_conversion->omit(name, Message{"import.value_unknown"});
        }
    }
    return sizes;
}

void Folders::add(const std::string& name, const std::vector<Size>& sizes, Json settings) {
    const std::optional<std::string> folder = m_conversion->takeText(name);
    if (!folder) return;
    settings["path"] = m_conversion->locate(*folder).string();
    // These trainers take one sample of each clip, so an epoch stays as long as it was.
    settings["windows"] = 1;
    if (sizes.empty()) m_sources.emplace_back(name, settings);
    for (const auto& [width, height] : sizes) {
        settings.update({{"width", width}, {"height", height}});
        m_sources.emplace_back(name, settings);
    }
}

void Folders::takeInto(Json& settings, const std::string& name, const std::string& key) {
    const std::optional<double> number = m_conversion->takeNumber(name);
    if (!number || findSetting("data." + key).fallback == *number) return;
    try {
        JobFile checked;
        checked.set("data." + key, *number);
        settings[key] = checked.at("data." + key);
    } catch (const InputError& refusal) {
        m_conversion->omit(name, refusal.message());
    }
}

bool Folders::takeMaskFolder(Json& settings, const std::string& name) {
    const std::optional<std::string> folder = m_conversion->takeText(name);
    if (folder) settings["mask_folder"] = m_conversion->locate(*folder).string();
    return folder.has_value();
}

void Folders::finish() {
    if (m_sources.empty()) return;
    // What a source leaves out follows [data], so of those that teach, the one that says least takes that place.
    const auto plainest = std::ranges::min_element(
        m_sources, {}, [](const auto& one) { return std::pair(one.second.contains("role"), one.second.size()); });
    std::rotate(m_sources.begin(), plainest, plainest + 1);
    // These trainers leave what lies outside a mask alone, unless they are told otherwise.
    const auto hasMasks = [](const auto& one) {
        return one.second.contains("mask_folder") || one.second.contains("masks");
    };
    if (std::ranges::any_of(m_sources, hasMasks)) m_conversion->job().set("train.mask_preservation", 0);
    const auto& [name, first] = m_sources.front();
    for (const auto& [key, value] : first.items()) m_conversion->set(name, "data." + key, value);
    Json further = Json::array();
    for (auto source = m_sources.begin() + 1; source != m_sources.end(); ++source) {
        Json extended = further;
        Json& own = extended.emplace_back(source->second);
        for (const auto& entry : first.items()) {
            const Json& usual = findSetting("data." + entry.key()).fallback;
            if (!usual.is_null()) own.emplace(entry.key(), usual);
        }
        m_conversion->set(source->first, "data.sources", extended);
        further = m_conversion->job().values().value("data.sources", further);
    }
}

Json readPromptLine(const std::string& line, const Json& flags) {
    constexpr std::string_view kDashes = " --";
    std::size_t next = line.find(kDashes);
    Json entry{{"prompt", trimmed(std::string_view(line).substr(0, next))}};
    while (next != std::string::npos) {
        const std::size_t start = next + kDashes.size();
        next = line.find(kDashes, start);
        const std::string_view option = std::string_view(line).substr(start, next - start);
        const std::string flag(option.substr(0, option.find(' ')));
        entry[flags.value(lowerCase(flag), "--" + flag)] = trimmed(option.substr(flag.size()));
    }
    return entry;
}

void setPreviews(Conversion& conversion, const std::string& name, const std::vector<Json>& entries) {
    Json prompts = Json::array();
    std::optional<Json> settings;
    bool differ = false;
    for (Json entry : entries) {
        if (!entry.is_object() || !entry.value("prompt", Json()).is_string()) {
            conversion.omit(name, Message{"import.value_unknown"});
            continue;
        }
        prompts.push_back(entry.at("prompt"));
        entry.erase("prompt");
        if (!settings) settings = entry;
        differ = differ || entry != *settings;
    }
    if (!settings) return;
    conversion.set(name, "preview.prompts", prompts);
    if (differ) conversion.note(Message{"import.previews_alike"});
    for (const auto& [key, value] : settings->items()) {
        if (value.is_null() || (value.is_string() && value.get<std::string>().empty())) continue;
        const std::string option = std::string(name).append(": ").append(key);
        const std::string ours = "preview." + key;
        conversion.offer(option, value);
        if (std::ranges::count(allSettings(), ours, &Setting::key) > 0)
            conversion.carry({{option.c_str(), ours.c_str()}});
    }
}

}  // namespace danlu::setup
