#include "job/course/automatic.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "job/course/time_limit.h"
#include "job/safekeeping.h"
#include "job/settings.h"

namespace danlu {
namespace {

constexpr int kAutomaticVersion = 1;

fs::path automaticRecord(const JobFolder& folder) {
    return folder.root() / ".automatic.json";
}

bool hasSame(const Json& values, const std::string& key, const Json& value) {
    return values.contains(key) && values[key] == value;
}

}  // namespace

std::optional<Json> automaticValues(const JobFolder& folder) {
    if (!nameIsTaken(automaticRecord(folder))) return std::nullopt;
    const Json record = Json::parse(readFile(automaticRecord(folder)), nullptr, false);
    if (!hasSame(record, "version", kAutomaticVersion) || !record.value("values", Json()).is_object())
        return std::nullopt;
    return std::optional<Json>(std::in_place, record["values"]);
}

void recordAutomatic(const JobFolder& folder, const Json& resolved, const Json& given) {
    const Json before = automaticValues(folder).value_or(Json::object());
    Json values = Json::object();
    for (const auto& [key, value] : resolved.items()) {
        if (!hasSame(given, key, value) || hasSame(before, key, value)) values[key] = value;
    }
    writeFileAtomically(automaticRecord(folder), toLine({{"version", kAutomaticVersion}, {"values", values}}));
}

Json askedValues(const JobFolder& folder, Json values) {
    const Json automatic = automaticValues(folder).value_or(Json::object());
    for (const auto& [key, value] : automatic.items()) {
        if (hasSame(values, key, value)) values.erase(key);
    }
    values.erase("train.finish_by");
    return values;
}

bool canChangeOnResume(const std::string& key) {
    // A goal only fills in settings, which a job that has begun keeps.
    constexpr auto kFixed = std::to_array<std::string_view>({"version", "output", "goal", "train.method", "train.part",
                                                             "train.lora_rank", "train.lora_alpha", "train.lokr_factor",
                                                             "train.lora_targets", "train.initial_lora"});
    return !key.starts_with("model.") && std::ranges::count(kFixed, key) == 0;
}

JobFile changedJob(const JobFolder& folder, const Json& changes) {
    JobFile job = JobFile::read(folder.jobFile());
    const bool hasBegun = !visibleFilesIn(folder.checkpoints()).empty();
    const auto sets = [&](const char* key) { return changes.contains(key) && !changes[key].is_null(); };
    // Steps would take precedence over epochs, and both over the quality.
    if (sets("train.epochs") || sets("train.quality")) job.erase("train.steps");
    if (sets("train.quality")) job.erase("train.epochs");
    for (const auto& [key, value] : changes.items()) {
        const Setting& setting = findSetting(key);
        // AdamW's two formats can take each other's state, but Prodigy's is another.
        const bool changesRule = key == "train.optimizer" && sets("train.optimizer") && value != "auto" &&
                                 hasSame(job.values(), key, "prodigy") != (value == "prodigy");
        if (hasBegun && (changesRule || !canChangeOnResume(key)) && job.values().value(key, Json()) != value)
            throw InputError("setting_fixed_on_resume", {{"key", key}, {"label", setting.label()}});
        value.is_null() ? job.erase(key) : job.set(key, value);
    }
    std::ignore = TimeLimit::from(job);
    return job;
}

}  // namespace danlu
