#include "prepare/caption_variants.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/words.h"
#include "prepare/shuffle.h"
#include "prepare/trigger_word.h"

namespace danlu {
namespace {

constexpr std::string_view kWideComma = "，";

/// Never empty.
std::vector<std::string> alternativesIn(const std::string& caption, const CaptionSettings& settings) {
    if (!settings.linesAreAlternatives) return {caption};
    std::vector<std::string> lines = words::split(caption, '\n');
    std::erase(lines, "");
    if (lines.empty()) lines.emplace_back();
    return lines;
}

std::vector<std::string> tagsIn(std::string line) {
    for (std::size_t at = 0; (at = line.find(kWideComma, at)) != std::string::npos;)
        line.replace(at, kWideComma.size(), ",");
    std::vector<std::string> tags = words::split(line, ',');
    std::erase(tags, "");
    return tags;
}

std::string withTagsVaried(const std::string& line, const CaptionSettings& settings, const Random& random) {
    const std::vector<std::string> all = tagsIn(line);
    const auto kept = std::min<std::size_t>(settings.keptTags, all.size());
    if (kept == all.size()) return line;
    std::vector<std::string> tags;
    for (std::size_t index = kept; index < all.size(); ++index) {
        if (random.at("drop").at(index).uniform() >= settings.tagDropout) tags.push_back(all[index]);
    }
    // Training without any caption is what caption dropout is for.
    if (kept == 0 && tags.empty()) tags.push_back(all[random.at("last").bits() % all.size()]);
    if (settings.shufflesTags) shuffle(tags, random.at("order"));
    tags.insert(tags.begin(), all.begin(), all.begin() + static_cast<std::ptrdiff_t>(kept));

    const std::string_view comma = line.find(',') == std::string::npos ? kWideComma : ", ";
    std::string text;
    for (const std::string& tag : tags) text.append(text.empty() ? "" : comma).append(tag);
    return text;
}

/// The trigger word comes last, so that no variant can lose it.
CaptionVariant variantFor(const std::string& text, const Sample& sample, bool preserves) {
    const CaptionSettings& settings = sample.picture.value().captions;
    const auto plain = [&] { return withoutTriggerWord(text, settings.trigger, settings.className); };
    if (sample.role != SourceRole::Teach) return {plain()};
    CaptionVariant variant{withTriggerWord(text, settings.trigger)};
    if (preserves) variant.preserved = withTriggerWord(plain(), settings.className);
    return variant;
}

/// Null where the caption alone says it all.
std::shared_ptr<const std::vector<CaptionVariant>> variantsFor(const Sample& sample, const Job& job) {
    const bool preserves = job.draws.preservation > 0;
    const CaptionSettings& settings = sample.picture.value().captions;
    const std::vector<std::string> texts = variantsOf(sample.caption, settings, Random(job.seed).at("tags"));
    if (texts == std::vector{sample.caption} && !preserves) return nullptr;
    std::vector<CaptionVariant> variants;
    variants.reserve(texts.size());
    for (const std::string& text : texts) variants.push_back(variantFor(text, sample, preserves));
    return std::make_shared<const std::vector<CaptionVariant>>(std::move(variants));
}

void warnOfSides(SampleSet& set) {
    std::map<std::string, std::string> labelsByCaption;
    for (const Sample& sample : set.training) {
        if (!sample.picture || sample.picture->flip == 0) continue;
        const auto isNamed = [&](const char* side) { return mentionsWord(sample.caption, side); };
        if (std::ranges::any_of(std::array{"left", "right", "左", "右"}, isNamed))
            labelsByCaption.emplace(sample.caption, sample.label);
    }
    if (labelsByCaption.empty()) return;
    set.warnings.push_back(Message{"flips_contradict_captions",
                                   {{"count", labelsByCaption.size()}, {"name", labelsByCaption.begin()->second}}});
}

}  // namespace

std::vector<std::string> variantsOf(const std::string& caption, const CaptionSettings& settings, const Random& random) {
    std::vector<std::string> lines = alternativesIn(caption, settings);
    if (!settings.shufflesTags && settings.tagDropout == 0) return lines;
    std::vector<std::string> variants;
    variants.reserve(lines.size() * settings.tagVariants);
    for (const std::string& line : lines) {
        for (int number = 0; number < settings.tagVariants; ++number)
            variants.push_back(withTagsVaried(line, settings, random.at(line).at(number)));
    }
    return variants;
}

void settleCaptions(SampleSet& set, const Job& job) {
    warnOfSides(set);
    // The windows and the sizes of an item follow each other.
    const Sample* previous = nullptr;
    for (Sample& sample : set.training) {
        if (!sample.picture) continue;
        const bool isAlike = previous != nullptr && previous->caption == sample.caption &&
                             previous->role == sample.role && previous->picture->captions == sample.picture->captions;
        sample.variants = isAlike ? previous->variants : variantsFor(sample, job);
        previous = &sample;
    }
    for (std::vector<Sample>* samples : {&set.training, &set.validation}) {
        for (Sample& sample : *samples) {
            if (!sample.picture) continue;
            const std::string first = alternativesIn(sample.caption, sample.picture->captions).front();
            sample.caption = variantFor(first, sample, false).text;
        }
    }
}

std::vector<std::string> withPromptWithoutTrigger(const Job& job, const SampleSet& set, const std::string& choice) {
    const CaptionSettings& settings = job.data.front().captions;
    const auto guards = [](const DataSource& source) { return source.role != SourceRole::Teach; };
    const bool isGuarded = job.draws.preservation > 0 || std::ranges::any_of(job.data, guards);
    std::vector<std::string> prompts = job.previewPrompts;
    if (settings.trigger.empty() || choice == "never" || (choice != "always" && !isGuarded)) return prompts;
    if (prompts.empty()) prompts = {set.training.front().caption};
    const auto first = std::ranges::find_if(prompts, [&](const std::string& prompt) {
        return mentionsWord(withTriggerFilledIn(prompt, settings.trigger), settings.trigger);
    });
    if (first == prompts.end()) return prompts;
    std::string plain = withoutTriggerWord(*first, settings.trigger, settings.className);
    if (std::ranges::count(prompts, plain) == 0) prompts.push_back(std::move(plain));
    return prompts;
}

}  // namespace danlu
