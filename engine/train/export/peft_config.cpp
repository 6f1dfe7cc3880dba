#include "train/export/peft_config.h"

#include <cmath>
#include <regex>

#include "job/job_folder.h"
#include "models/discovery/config_reader.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

/// PEFT's settings for a file: diffusers and finetrainers keep them in its header, and PEFT in a file beside it.
/// Kohya's ss_network_alpha is not among them, since it stays in files whose alpha has been folded in.
Json peftSettingsOf(const fs::path& file, const std::string& component) {
    const StoredWeights stored(weightSetAt(file));
    const std::map<std::string, std::string>& header = stored.files().front().contents.metadata;
    for (const char* key : {"lora_adapter_metadata", "lora_config"}) {
        if (!header.contains(key)) continue;
        const Json all = Json::parse(header.at(key), nullptr, false);
        ConfigReader(all, "PEFT").check(key, all.is_object());
        Json own = Json::object();
        for (const std::string& prefix : {std::string(), std::string("transformer."), component + "."}) {
            for (const char* name : {"lora_alpha", "alpha_pattern", "use_rslora"}) {
                if (all.contains(prefix + name)) own[name] = all.at(prefix + name);
            }
        }
        if (own.contains("lora_alpha")) return own;
    }
    const CheckpointFolder folder(file.parent_path());
    const fs::path configFile = folder.peftConfig();
    return file == folder.peftAdapter() && fs::exists(configFile) ? readJsonFile(configFile) : Json();
}

/// As PEFT finds it: the first pattern that fits the end of the module's name, or else the general value.
double peftAlpha(const Json& settings, const std::string& module) {
    const ConfigReader reader(settings, "PEFT");
    const ConfigReader patterns = reader.section("alpha_pattern");
    const Json given = settings.value("alpha_pattern", Json());
    for (const auto& [pattern, alpha] : given.items()) {
        try {
            const std::string ending = "(^|\\.)(" + pattern.substr(pattern.starts_with('^') ? 1 : 0) + ")$";
            reader.check("alpha_pattern", ending.size() + module.size() < 2000);
            if (std::regex_search(module, std::regex(ending))) return patterns.positive(pattern, 8);
        } catch (const std::regex_error&) {
            reader.check("alpha_pattern", false);
        }
    }
    return reader.positive("lora_alpha", 8);
}

}  // namespace

Adapter::ScaleOf peftScalesOf(const fs::path& file, const std::string& component) {
    Json found = peftSettingsOf(file, component);
    if (!found.is_object()) return {};
    return [settings = std::move(found)](const std::string& module, std::int64_t rank) {
        const bool isRankStabilised = settings.value("use_rslora", Json()) == true;
        const auto divisor = static_cast<double>(rank);
        return peftAlpha(settings, module) / (isRankStabilised ? std::sqrt(divisor) : divisor);
    };
}

}  // namespace danlu
