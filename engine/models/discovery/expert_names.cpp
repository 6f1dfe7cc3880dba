#include "models/discovery/expert_names.h"

#include <array>
#include <regex>

namespace danlu {
namespace {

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
        found = {isHigh, isPlain, std::string(name).replace(start, length, other)};
    }
    return found;
}

}  // namespace

std::optional<ExpertName> ExpertName::of(const fs::path& file) {
    const fs::path folder = file.parent_path();
    std::optional<ExpertName> own = expertWordIn(file.stem().string());
    std::optional<ExpertName> above = expertWordIn(folder.filename().string());
    if (own) own->twin = folder / (own->twin.string() + file.extension().string());
    if (!above || !above->isPlain) return own;
    above->twin = folder.parent_path() / above->twin;
    if (!own || (!own->isPlain && own->isHigh != above->isHigh)) {
        above->twin /= file.filename();
        return above;
    }
    // Both say it, as in high_noise/style_high.safetensors.
    if (std::error_code absent; own->isHigh == above->isHigh && !fs::exists(own->twin, absent))
        own = {own->isHigh, true, above->twin / own->twin.filename()};
    return own;
}

}  // namespace danlu
