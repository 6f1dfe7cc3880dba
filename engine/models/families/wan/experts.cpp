#include "models/families/wan/experts.h"

#include <algorithm>
#include <array>
#include <regex>

#include "base/error.h"

namespace danlu::wan {
namespace {

constexpr const char* kHighNoise = "high_noise";
constexpr const char* kLowNoise = "low_noise";
constexpr std::array kHigh{"high", "High", "HIGH"};
constexpr std::array kLow{"low", "Low", "LOW"};

/// Of several such words, the last plain one counts.
std::optional<ExpertName> expertWordIn(const std::string& name) {
    static const std::regex kWord("(high|low)([-_ .]?noise)?", std::regex::icase);
    const auto isLower = [&](std::size_t at) { return at < name.size() && name[at] >= 'a' && name[at] <= 'z'; };
    const auto isUpper = [&](std::size_t at) { return at < name.size() && name[at] >= 'A' && name[at] <= 'Z'; };
    std::optional<ExpertName> found;
    for (std::sregex_iterator match(name.begin(), name.end(), kWord); match != std::sregex_iterator(); ++match) {
        const auto start = static_cast<std::size_t>(match->position());
        const std::size_t length = match->str(1).size();
        const std::size_t end = start + length;
        const bool shouts = isUpper(start + 1);
        const bool saysNoise = (*match)[2].matched;
        // A word may also begin and end where the case changes, as in "MyLoraHighV2".
        const bool begins =
            isUpper(start) ? !(shouts && isUpper(start - 1)) : !isLower(start - 1) && !isUpper(start - 1);
        if (!begins || !(saysNoise || !(isLower(end) || (shouts && isUpper(end))))) continue;
        const bool isHigh = length == 4;
        const bool isPlain = saysNoise || shouts || end == name.size();
        if (found && found->isPlain && !isPlain) continue;
        const char* other = (isHigh ? kLow : kHigh).at(shouts ? 2 : isUpper(start) ? 1 : 0);
        found = {isHigh ? kHighNoise : kLowNoise, isPlain, std::string(name).replace(start, length, other)};
    }
    return found;
}

/// Empty if neither the file's name nor its folder's has the word "high" or "low".
std::optional<ExpertName> expertNameOf(const fs::path& file) {
    const fs::path folder = file.parent_path();
    std::optional<ExpertName> own = expertWordIn(file.stem().string());
    std::optional<ExpertName> above = expertWordIn(folder.filename().string());
    if (own) own->twin = folder / (own->twin.string() + file.extension().string());
    if (!above || !above->isPlain) return own;
    above->twin = folder.parent_path() / above->twin;
    if (!own || (!own->isPlain && own->expert != above->expert)) {
        above->twin /= file.filename();
        return above;
    }
    // Both say it, as in high_noise/style_high.safetensors.
    if (std::error_code absent; own->expert == above->expert && !fs::exists(own->twin, absent))
        own = {own->expert, true, above->twin / own->twin.filename()};
    return own;
}

std::string expertServedBy(const ModelFiles& files, const std::string& key) {
    if (key != kTransformer) return key == kTransformer2 ? kLowNoise : "";
    if (files.variant.ends_with(kLowNoiseSuffix)) return kLowNoise;
    return files.has(kTransformer2) || files.variant.ends_with(kHighNoiseSuffix) ? kHighNoise : "";
}

std::optional<Message> variantHint(const fs::path& file, std::span<const std::string> variants) {
    const std::optional<ExpertName> name = expertNameOf(file);
    if (!name) return std::nullopt;
    const bool isHigh = name->expert == kHighNoise;
    const auto alone = std::ranges::find_if(variants, [&](const std::string& variant) {
        return variant.ends_with(isHigh ? kHighNoiseSuffix : kLowNoiseSuffix);
    });
    if (alone == variants.end()) return std::nullopt;
    std::error_code absent;
    return Message{fs::exists(name->twin, absent) ? "wan.hint_twin" : "wan.hint_alone",
                   {{"variant", *alone},
                    {"high", (isHigh ? file : name->twin).string()},
                    {"low", (isHigh ? name->twin : file).string()}}};
}

}  // namespace

std::vector<Expert> expertsOf(Experts experts) {
    if (experts == Experts::Both)
        return {{kHighNoise, "high_noise.", kTransformer}, {kLowNoise, "low_noise.", kTransformer2}};
    if (experts == Experts::None) return {Expert{}};
    return {{.name = experts == Experts::HighNoise ? kHighNoise : kLowNoise}};
}

ExpertRules expertRules() {
    return {.secondKey = kTransformer2,
            .secondFolders = {kTransformer2, "low_noise_model"},
            .nameOfFile = expertNameOf,
            .servedBy = expertServedBy,
            .variantHint = variantHint};
}

void requireFittingNames(const PipelineConfig& config, const ModelFiles& files) {
    if (!files.checksExpertNames) return;
    for (const Expert& expert : expertsOf(config.kind.experts)) {
        const fs::path& path = files.path(expert.component);
        std::optional<ExpertName> name = expertNameOf(path);
        if (!name && path.parent_path().filename() == kTransformer2) name = {.expert = kLowNoise, .isPlain = true};
        if (!name || name->expert == expert.name) continue;
        const Json arguments{{"path", path.string()}, {"named", Message{"part." + name->expert}}};
        if (!expert.name.empty()) throw InputError("wan.expert_swapped", arguments);
        if (name->isPlain && sizeName(config.transformer) == "14B") throw InputError("wan.expert_as_whole", arguments);
    }
}

}  // namespace danlu::wan
