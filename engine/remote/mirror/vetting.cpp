#include "remote/mirror/vetting.h"

#include <sys/file.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "job/course/automatic.h"
#include "job/settings.h"
#include "protocol/stored_job.h"
#include "remote/job_record.h"
#include "remote/wire/file_bytes.h"
#include "remote/wire/frame.h"
#include "remote/wire/manifest.h"

namespace danlu::remote {
namespace {

using Places = std::map<std::string, std::string>;

constexpr std::size_t kMostRanksThere = 1024;

bool isStep(int step) {
    return step >= 0 && step <= 1'000'000'000;
}

bool isByRank(const std::vector<std::int64_t>& values) {
    return !values.empty() && values.size() <= kMostRanksThere;
}

bool liesAtOrBelow(const fs::path& name, const fs::path& folder) {
    return isPlainName(name) && *name.begin() == folder;
}

bool liesDirectlyIn(const fs::path& name, const fs::path& folder) {
    return isPlainName(name) && name.parent_path() == folder;
}

/// A null value makes a setting automatic again.
bool areHarmlessSettings(const Json& settings) try {
    for (const auto& [key, value] : settings.items()) {
        if (namesPlaces(key)) return false;
        if (!value.is_null()) JobFile().set(key, value);
    }
    return settings.is_object();
} catch (const InputError&) {
    return false;
}

void translatePlaces(Json& value, const Places& places) {
    if (value.is_structured()) {
        for (Json& inner : value) translatePlaces(inner, places);
    }
    if (!value.is_string()) return;
    const std::string text = value.get<std::string>() + "/";
    // Backwards, so that a file comes before the folder that it lies in.
    for (auto place = places.rbegin(); place != places.rend() && text.starts_with('/'); ++place) {
        const std::size_t at = text.find("/" + place->first + "/");
        if (at == std::string::npos) continue;
        const std::size_t rest = at + 1 + place->first.size();
        value = place->second + text.substr(rest, text.size() - 1 - rest);
        return;
    }
}

/// Each function mends its event where it can, and returns whether it may then pass.
class EventVet {
public:
    explicit EventVet(const Places& places) : m_places(&places) {}

    bool operator()(const RunStarted& event) const {
        return isStep(event.fromStep) && event.steps >= 0 && isStep(event.partFromStep.value_or(0));
    }
    bool operator()(const PhaseProgress& event) const { return event.done >= 0 && event.total >= 0; }
    bool operator()(const Rehearsed& event) const { return isByRank(event.peakBytes); }
    bool operator()(const StepFinished& event) const {
        return isStep(event.step) && event.steps >= 0 && event.peakBytes.size() <= kMostRanksThere;
    }
    bool operator()(const Validated& event) const { return isStep(event.step); }
    bool operator()(const CheckpointSaved& /*event*/) const { return true; }
    bool operator()(const RunStopped& event) const { return isStep(event.step); }

    bool operator()(Warned& event) const {
        event.message = vetFailure(event.message, *m_places);
        return true;
    }
    bool operator()(RunFailed& event) const {
        event.message = vetFailure(event.message, *m_places);
        return true;
    }

    bool operator()(PlanReport& plan) const {
        plan.job.reset();
        plan.forecast.reset();
        std::erase_if(plan.advice, [](const PlanAdvice& advice) { return !areHarmlessSettings(advice.settings); });
        const auto isSound = [](const PlanOption& option) {
            return isByRank(option.peakBytes) &&
                   (option.checkpointing.is_string() ||
                    areHarmlessSettings({{"parallel.checkpointing", option.checkpointing}}));
        };
        return isSound(plan.chosen) && plan.ranks.size() == plan.chosen.peakBytes.size() &&
               std::ranges::all_of(plan.alternatives, isSound);
    }

    bool operator()(const PreviewSaved& event) const {
        constexpr auto kExtensions = std::to_array<std::string_view>({".mp4", ".png", ".jpg", ".wav", ".txt"});
        constexpr int kLargestCount = 16'384;
        const auto isCount = [](int count) { return count >= 0 && count <= kLargestCount; };
        const std::string extension = event.file.path.extension();
        const PictureFacts picture = event.file.picture.value_or(PictureFacts());
        return isStep(event.step) &&
               std::ranges::all_of(std::array{event.index, picture.width, picture.height, picture.frames}, isCount) &&
               std::ranges::count(kExtensions, extension) > 0 &&
               event.file.path.native() == m_bare.preview(event.step, event.index, extension).native() &&
               event.reference.value_or(m_bare.previewReference()).native() == m_bare.previewReference().native();
    }

    bool operator()(const RunFinished& event) const {
        const auto isExported = [this](const fs::path& name) { return liesAtOrBelow(name, m_bare.exported()); };
        return isStep(event.step) && !event.fromSteps.empty() && std::ranges::all_of(event.fromSteps, isStep) &&
               isExported(event.path) && std::ranges::all_of(event.named, isExported) &&
               liesDirectlyIn(event.result.value_or(""), m_bare.results());
    }

private:
    const Places* m_places;
    JobFolder m_bare{""};
};

Descriptor lockSettings(const JobFolder& folder) {
    Descriptor opened = openForWriting(LinkFiles(folder).settingsLock());
    ::flock(opened.get(), LOCK_EX);
    return opened;
}

}  // namespace

Message refusalOf(const fs::path& name) {
    return {"remote.refused", {{"name", name.native().substr(0, 200)}}};
}

Message vetFailure(Message failure, const Places& places) {
    if (!failure.arguments.is_object()) return refusalOf("error");
    // The window offers to resume with the value that this one names.
    if (failure.code == "resume_setting_changed") {
        const Json key = failure.arguments.value("key", Json());
        const Json was = failure.arguments.value("was", Json());
        const bool isOffer = key.is_string() && was.is_string() && was.get<std::string>().size() <= 4096;
        if (!isOffer) return refusalOf("error");
        if (namesPlaces(key)) return {"remote.failed_there", {{"reason", failure}}};
    }
    translatePlaces(failure.arguments, places);
    return failure;
}

std::optional<TimedEvent> vetEvent(std::string_view line, const Places& places) {
    const Json object = parseUntrusted(line);
    std::optional<TimedEvent> timed = object.contains("event") ? parseEvent(object) : std::nullopt;
    constexpr double kLatestTime = 1e11;
    if (!timed) return std::nullopt;
    if (!(timed->time > 0 && timed->time < kLatestTime)) timed->time = eventTime();
    if (std::visit(EventVet(places), timed->event)) return timed;
    const Json name = object.value("path", Json());
    const Message refusal = refusalOf((name.is_string() ? name : object.at("event")).get<std::string>());
    timed->event = std::holds_alternative<RunFinished>(timed->event) ? JobEvent(RunFailed{refusal}) : Warned{refusal};
    return timed;
}

bool namesPlaces(const std::string& key) try {
    const SettingKind kind = findSetting(key.substr(0, 200)).kind;
    return kind == SettingKind::Path || kind == SettingKind::Sources;
} catch (const InputError&) {
    return true;
}

void adoptSettings(const JobFolder& folder, const Json& before, const Json& after) {
    const Descriptor turn = lockSettings(folder);
    JobFile job = JobFile::read(folder.jobFile());
    const Json here = job.values();
    Json both = before;
    both.update(after);
    for (const auto& entry : both.items()) {
        const std::string& key = entry.key();
        if (namesPlaces(key) || before.value(key, Json()) == after.value(key, Json())) continue;
        if (here.value(key, Json()) != before.value(key, Json()) && here.contains(key)) continue;
        after.contains(key) ? job.set(key, after.at(key)) : job.erase(key);
    }
    storeJob(folder, job);
}

void amendSettings(const JobFolder& folder, const Json& changes) {
    const Descriptor turn = lockSettings(folder);
    storeJob(folder, changedJob(folder, changes));
}

}  // namespace danlu::remote
