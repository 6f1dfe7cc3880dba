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
double peftValue(const Json& settings, const std::string& module, const char* key, const char* patternsKey) {
    const ConfigReader reader(settings, "PEFT");
    const ConfigReader patterns = reader.section(patternsKey);
    const Json given = settings.value(patternsKey, Json());
    for (const auto& [pattern, alpha] : given.items()) {
        try {
            const std::string ending = "(^|\\.)(" + pattern.substr(pattern.starts_with('^') ? 1 : 0) + ")$";
            reader.check(patternsKey, ending.size() + module.size() < 2000);
            if (std::regex_search(module, std::regex(ending))) return patterns.positive(pattern, 8);
        } catch (const std::regex_error&) {
            reader.check(patternsKey, false);
        }
    }
    return reader.positive(key, 8);
}

}  // namespace

Adapter::ScaleOf peftScalesOf(const fs::path& file, const std::string& component) {
    Json found = peftSettingsOf(file, component);
    if (!found.is_object()) return {};
    return [settings = std::move(found)](const std::string& module, std::int64_t rank) {
        if (settings.value("peft_type", Json()) == "LOKR") {
            return peftValue(settings, module, "alpha", "alpha_pattern") /
                   peftValue(settings, module, "r", "rank_pattern");
        }
        const bool isRankStabilised = settings.value("use_rslora", Json()) == true;
        const auto divisor = static_cast<double>(rank);
        return peftValue(settings, module, "lora_alpha", "alpha_pattern") /
               (isRankStabilised ? std::sqrt(divisor) : divisor);
    };
}

}  // namespace danlu
