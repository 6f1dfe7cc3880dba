#include "models/api/family.h"

#include <algorithm>

#include "base/error.h"
#include "base/text_files.h"
#include "job/course/first_part.h"
#include "job/settings.h"

namespace danlu {

std::function<bool(const Part& part)> unlessNamedLike(std::vector<std::string> words) {
    return [words = std::move(words)](const Part& part) {
        // A word begins the name or follows a separator, so that "ae." is not found in "vae.".
        const std::string name = "_" + lowerCase(part.path.filename().string());
        return part.configFile.empty() && std::ranges::none_of(words, [&](const std::string& word) {
                   return name.find("_" + word) != std::string::npos || name.find("-" + word) != std::string::npos;
               });
    };
}

const PartKind* Family::kindServing(const std::string& key) const {
    const std::string own = experts && key == experts->secondKey ? kTransformer : key;
    const auto kind = std::ranges::find(parts, own, &PartKind::key);
    return kind == parts.end() ? nullptr : &*kind;
}

const PartKind* Family::readerOf(const std::string& tokenizer) const {
    const auto kind = std::ranges::find(parts, tokenizer, &PartKind::tokenizer);
    return kind == parts.end() ? nullptr : &*kind;
}

std::vector<std::string> Family::componentKeys() const {
    std::vector<std::string> keys;
    for (const PartKind& kind : parts) {
        keys.push_back(kind.key);
        if (!kind.tokenizer.empty()) keys.push_back(kind.tokenizer);
    }
    if (experts) keys.push_back(experts->secondKey);
    return keys;
}

void Family::requireKnownComponents(const ModelSource& source) const {
    std::vector<std::string> known = componentKeys();
    for (std::string& key : known) key.insert(0, kComponentPrefix);
    for (const auto& component : source.components) {
        const std::string key = std::string(kComponentPrefix) + component.first;
        // A listed key is spelt rightly, even if it is of no use to this family.
        if (std::ranges::count(known, key) == 0 && !findSetting(key).isListed)
            throw InputError(unknownSetting(key, known));
    }
}

std::optional<TrainablePart> Family::partToTrain(const ModelSource& source) const {
    if (trainableParts.empty()) return std::nullopt;
    if (!source.part) return trainableParts.front();
    Setting setting{.key = "train.part", .kind = SettingKind::Choice};
    std::ranges::transform(trainableParts, std::back_inserter(setting.choices), &TrainablePart::name);
    if (!trainableParts.front().next.empty()) setting.choices.emplace_back(kBothParts);
    setting.check(*source.part);
    if (*source.part == kBothParts) return trainableParts.front();
    return *std::ranges::find(trainableParts, *source.part, &TrainablePart::name);
}

}  // namespace danlu
