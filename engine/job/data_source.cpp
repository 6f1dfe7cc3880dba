#include "job/data_source.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/installation.h"
#include "base/words.h"
#include "job/job_file.h"
#include "job/settings.h"

namespace danlu {
namespace {

/// What the user has set is never left to a manifest.
Json withoutWhatIsSet(const Json& topics, const Json& values, const std::string& prefix) {
    const auto isSet = [&](const char* key) { return values.contains(prefix + key); };
    Json left = Json::array();
    for (const Json& topic : topics) {
        if (topic == "size" && (isSet("width") || isSet("height") || isSet("still_width") || isSet("still_height") ||
                                isSet("resolutions")))
            continue;
        if (topic == "length" && (isSet("frames") || isSet("windows"))) continue;
        if ((topic == "repeats" || topic == "folder_repeats") && isSet("repeats")) continue;
        left.push_back(topic);
    }
    return left;
}

std::vector<BucketRule> readBucketRules(const Json& config) {
    std::vector<BucketRule> rules;
    for (const auto& [resolution, lengths] : config.items()) {
        for (const auto& [frames, rule] : lengths.items()) {
            rules.push_back({resolution, std::stoi(frames), rule[0], rule.size() > 1 ? rule[1].get<int>() : 0});
        }
    }
    return rules;
}

/// A source that sets its own size or repeats means them for its stills too. One side alone stands for a square.
StillSettings readStills(const JobFile& file, const Json& overrides) {
    const auto value = [&](const std::string& key, bool isOwn) {
        return overrides.value("still_" + key, isOwn ? 0 : file.values().value("data.still_" + key, 0));
    };
    const bool hasSize = std::ranges::any_of(std::array{"width", "height", "still_width", "still_height"},
                                             [&](const char* key) { return overrides.contains(key); });
    const int width = value("width", hasSize);
    const int height = value("height", hasSize);
    return {width > 0 ? width : height, height > 0 ? height : width, value("repeats", overrides.contains("repeats"))};
}

/// A source that sets its own size trains at that alone.
std::vector<int> readResolutions(const JobFile& file, const Json& overrides) {
    const bool hasSize = overrides.contains("width") || overrides.contains("height");
    const Json inherited = hasSize ? Json::array() : file.values().value("data.resolutions", Json::array());
    std::set<int> sides;
    for (const Json& side : overrides.value("resolutions", inherited)) sides.insert(std::stoi(side.get<std::string>()));
    return {sides.begin(), sides.end()};
}

/// A folder of masks belongs to one dataset, so a further source never takes that of [data].
MaskSearch readMaskSearch(const JobFile& file, const Json& overrides) {
    using enum MaskSearch::Kind;
    const std::string kind = overrides.value("masks", file.values().value("data.masks", "files"));
    // Even unused, the folder matters: its files are no items.
    return {
        kind == "files"  ? Files
        : kind == "none" ? None
                         : Transparency,
        overrides.contains("path") ? overrides.value("mask_folder", "") : file.values().value("data.mask_folder", "")};
}

SourceRole roleNamed(const std::string& name) {
    if (name == "regularise") return SourceRole::Regularise;
    return name == "preserve" ? SourceRole::Preserve : SourceRole::Teach;
}

DataSource readSource(const JobFile& file, const Json& overrides) {
    // A medium leaves out the keys of the others.
    const auto valueOr = [&](const std::string& key, const Json& absent) {
        return overrides.value(key, file.values().value("data." + key, absent));
    };
    const auto value = [&](const std::string& key) { return valueOr(key, 0); };
    // A job can be planned before it has a dataset.
    const auto path = valueOr("path", "").get<std::string>();
    const ClipSelection selection{value("trim_start"), value("trim_end"), value("windows")};
    if (selection.toSeconds > 0 && selection.toSeconds <= selection.fromSeconds) {
        throw InputError("trim_empty", {{"start", selection.fromSeconds}, {"end", selection.toSeconds}});
    }
    const Json topics = overrides.value(
        "from_manifest", withoutWhatIsSet(file.values().value("data.from_manifest", Json::array()), overrides, ""));
    const auto leaves = [&](const char* topic) { return std::ranges::count(topics, Json(topic)) > 0; };
    const CaptionSettings captions{
        .trigger = std::string(words::trimmed(file.values().value("train.trigger_word", ""))),
        .className = std::string(words::trimmed(file.values().value("train.preservation_class", ""))),
        .linesAreAlternatives = valueOr("caption_lines", "") == "alternatives",
        .shufflesTags = valueOr("tag_order", "") == "shuffle",
        .tagDropout = value("tag_dropout"),
        .keptTags = valueOr("keep_tags", 1),
        .tagVariants = valueOr("tag_variants", 1)};
    const SourceRole role = roleNamed(valueOr("role", ""));
    // What keeps the base model as it was is not what the trigger word names.
    const std::string word =
        role == SourceRole::Teach ? file.values().value("train.trigger_word", "") : captions.className;
    const Json caption = valueOr("caption", word.empty() ? Json() : Json(word));
    return {path == kStarter ? starterDatasetFolder() : fs::path(path),
            value("width"),
            value("height"),
            value("frames"),
            value("fps"),
            value("repeats"),
            valueOr("frame_interval", 0),
            readBucketRules(valueOr("bucket_config", Json::object())),
            selection,
            {leaves("size"), leaves("length"), leaves("repeats"), leaves("folder_repeats")},
            valueOr("speaker", ""),
            value("max_tokens"),
            valueOr("encoding", ""),
            caption.is_null() ? std::nullopt : std::optional(caption.get<std::string>()),
            readStills(file, overrides),
            valueOr("black_bars", "crop") == "crop",
            readResolutions(file, overrides),
            readMaskSearch(file, overrides),
            value("mask_outside"),
            value("flip"),
            captions,
            role,
            valueOr("weight", 1)};
}

}  // namespace

void fillDataDefaults(JobFile& file, const Json& familyDefaults, Medium medium) {
    // First, while the user's keys can still be told from defaults.
    if (const Setting& topics = findSetting("data.from_manifest"); topics.appliesTo(medium))
        file.fill({{topics.key, withoutWhatIsSet(topics.choices, file.values(), "data.")}});
    for (const Setting& setting : allSettings()) {
        if (!setting.key.starts_with("data.") || !setting.appliesTo(medium)) continue;
        const Json fallback = familyDefaults.value(setting.key, setting.fallback);
        if (!fallback.is_null()) file.fill({{setting.key, fallback}});
    }
}

void inheritDataChoices(JobFile& file, const JobFile& earlier) {
    if (earlier.has("data.from_manifest")) {
        file.fill({{"data.from_manifest", withoutWhatIsSet(earlier.at("data.from_manifest"), file.values(), "data.")}});
    }
    // A job that now names another size means that in the place of its resolutions.
    const auto isAsBefore = [&](const char* key) {
        return !file.has(key) || file.at(key) == earlier.values().value(key, Json());
    };
    if (earlier.has("data.resolutions") && isAsBefore("data.width") && isAsBefore("data.height"))
        file.fill({{"data.resolutions", earlier.at("data.resolutions")}});
    for (const char* key : {"data.width", "data.height", "data.frames", "data.fps", "data.windows", "data.still_width",
                            "data.still_height"}) {
        if (earlier.has(key)) file.fill({{key, earlier.at(key)}});
    }
    // A video job of release 0.1 lacks this key, and trained with the bars.
    if (earlier.has("data.windows") || earlier.has("data.fps"))
        file.fill({{"data.black_bars", earlier.values().value("data.black_bars", "keep")}});
    // One from before there were masks trained without those that lay in its dataset.
    if (earlier.has("data.width") || earlier.has("data.fps"))
        file.fill({{"data.masks", earlier.values().value("data.masks", "none")}});
}

std::vector<DataSource> readSources(const JobFile& file) {
    std::vector sources{readSource(file, Json::object())};
    for (const Json& source : file.values().value("data.sources", Json::array())) {
        sources.push_back(readSource(file, source));
    }
    return sources;
}

}  // namespace danlu
