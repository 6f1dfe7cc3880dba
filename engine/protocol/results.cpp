#include "protocol/results.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "job/safekeeping.h"
#include "job/settings.h"
#include "protocol/event_log.h"

namespace danlu {
namespace {

/// A deleted result's name is not used again, since another job may still name it as its base.
fs::path newResultFolder(const JobFolder& folder, int step, const std::vector<int>& fromSteps) {
    const fs::path usual = folder.result(step, fromSteps);
    const std::vector<JobResult> earlier = Ledger::resultsOf(folder);
    fs::path path = usual;
    for (int number = 2; nameIsTaken(path) || std::ranges::count(earlier, path, &JobResult::folder) > 0; ++number)
        path = usual.string() + "-" + std::to_string(number);
    return path;
}

/// The result that the job's last `finished` event announced, as it would be kept now.
std::optional<JobResult> lastAnnouncedResult(const JobFolder& folder) {
    std::optional<JobResult> result;
    forEachEvent(folder.events(), [&](const TimedEvent& timed) {
        const auto* finished = std::get_if<RunFinished>(&timed.event);
        if (finished == nullptr) return;
        const std::vector<int> steps = finished->fromSteps.empty() ? std::vector{finished->step} : finished->fromSteps;
        result = JobResult{newResultFolder(folder, finished->step, steps), steps, timed.time};
    });
    return result;
}

/// When the job last started from step 0, or 0 if it never has.
double lastFreshStart(const JobFolder& folder) {
    double time = 0;
    forEachEvent(folder.events(), [&](const TimedEvent& timed) {
        const auto* started = std::get_if<RunStarted>(&timed.event);
        if (started != nullptr && started->fromStep == 0) time = timed.time;
    });
    return time;
}

/// In a folder of release 0.1, or one whose results/ was deleted, export/ is the only copy. Nothing tells its files
/// from the user's, so all are kept, and none is recorded as Danlu's. Returns their names.
std::vector<fs::path> keepUnrecordedExport(const JobFolder& folder) {
    const std::vector<JobResult> results = Ledger::resultsOf(folder);
    if (!results.empty() && nameIsTaken(results.back().folder)) return {};
    std::vector<fs::path> names = visibleFilesIn(folder.exported());
    const std::optional<JobResult> result = names.empty() ? std::nullopt : lastAnnouncedResult(folder);
    if (!result) return {};
    PartialFolder partial(result->folder);
    for (const fs::path& name : names) linkOrCopy(folder.exported() / name, partial.path() / name);
    partial.commit();
    Ledger ledger(folder);
    ledger.addResult(*result);
    ledger.save();
    return names;
}

bool allAreAlsoIn(const std::vector<fs::path>& names, const fs::path& folder, const fs::path& other) {
    return std::ranges::all_of(names,
                               [&](const fs::path& name) { return haveSameContents(folder / name, other / name); });
}

/// Takes out of export/ what an earlier result also holds, if Danlu wrote it or it is among `unrecorded`.
void withdrawEarlierResults(const JobFolder& folder, const JobResult& newest, const std::vector<fs::path>& unrecorded) {
    const Ledger ledger(folder);
    const std::vector<JobResult> results = Ledger::resultsOf(folder);
    for (const fs::path& name : visibleFilesIn(folder.exported())) {
        const fs::path file = folder.exported() / name;
        std::error_code ignored;
        if (haveSameContents(file, newest.folder / name)) continue;
        const bool isInTheWay = nameIsTaken(newest.folder / name) || std::ranges::count(unrecorded, name) > 0;
        const auto keepsIt = [&](const JobResult& result) {
            return (isInTheWay || ledger.lists(result.folder / name)) && haveSameContents(file, result.folder / name);
        };
        if (std::ranges::any_of(results | std::views::reverse, keepsIt)) fs::remove(file, ignored);
    }
}

/// The job folder whose export/ this path lies in, or is.
std::optional<JobFolder> exporterOf(const fs::path& path) {
    for (fs::path above = path; above.has_relative_path(); above = above.parent_path()) {
        if (JobFolder folder(above.parent_path()); above == folder.exported() && folder.hasRun()) return folder;
    }
    return std::nullopt;
}

/// `before` is what the job's record has in the place of `path`, and `began` is when it took its first step.
fs::path pinnedPath(const fs::path& path, const fs::path& before, double began) {
    const std::optional<JobFolder> exporter = exporterOf(path);
    if (!exporter) return path;
    const fs::path inner = path.lexically_relative(exporter->exported());
    const auto pathIn = [&](const JobResult& result) { return inner == "." ? result.folder : result.folder / inner; };
    const std::vector<JobResult> results = Ledger::resultsOf(*exporter);
    for (const JobResult& result : results | std::views::reverse) {
        const bool wasShown = before == path && result.time <= began;
        if (wasShown && &result == &results.back()) break;
        if ((wasShown || before == pathIn(result)) && nameIsTaken(pathIn(result))) return pathIn(result);
    }
    // With a file that the user has added or changed, export/ is another model than the result.
    const bool showsNewest =
        !results.empty() && nameIsTaken(pathIn(results.back())) &&
        allAreAlsoIn(visibleFilesIn(exporter->exported()), exporter->exported(), results.back().folder);
    return showsNewest ? pathIn(results.back()) : path;
}

}  // namespace

Publication publishResult(const JobFolder& folder, int step, const std::vector<int>& fromSteps,
                          const std::function<void(const fs::path&)>& write) {
    std::vector<fs::path> unrecorded = keepUnrecordedExport(folder);
    Publication done{{newResultFolder(folder, step, fromSteps), fromSteps}};
    PartialFolder partial(done.result.folder);
    write(partial.path());
    const std::vector<fs::path> names = visibleFilesIn(partial.path());
    const std::vector<JobResult> earlier = Ledger::resultsOf(folder);
    if (!earlier.empty() && earlier.back().steps == fromSteps &&
        allAreAlsoIn(names, partial.path(), earlier.back().folder)) {
        done.result = earlier.back();
    } else {
        partial.commit();
        done.result.time = eventTime();
        Ledger ledger(folder);
        for (const fs::path& name : names) ledger.add(done.result.folder / name);
        ledger.addResult(done.result);
        ledger.save();
    }

    // A result of the same form takes the place of its files. One of another form, such as an adapter after a merged
    // model, would be mistaken for what is left beside it.
    if (std::ranges::find_first_of(unrecorded, names) != unrecorded.end()) unrecorded.clear();
    withdrawEarlierResults(folder, done.result, unrecorded);
    for (const fs::path& name : names) {
        const fs::path shown = folder.exported() / name;
        if (haveSameContents(shown, done.result.folder / name)) continue;
        if (nameIsTaken(shown)) done.setAside.push_back(setAside(shown));
        linkOrCopy(done.result.folder / name, shown);
    }
    return done;
}

std::optional<JobResult> resultOfStep(const JobFolder& folder, int step) {
    const std::vector<JobResult> results = Ledger::resultsOf(folder);
    for (const JobResult& result : results | std::views::reverse) {
        if (result.steps == std::vector{step} && nameIsTaken(result.folder)) return result;
    }
    return std::nullopt;
}

void copyResult(const JobFolder& folder, const JobResult& result, const fs::path& target) {
    const Ledger ledger(folder);
    std::vector<fs::path> names = visibleFilesIn(result.folder);
    const auto isListed = [&](const fs::path& name) { return ledger.lists(result.folder / name); };
    if (names.empty()) throw InputError("checkpoint_gone", {{"path", result.folder.string()}});
    std::erase_if(names, std::not_fn(isListed));
    if (names.empty()) throw InputError("export.unrecorded", {{"path", result.folder.string()}});
    PartialFolder partial(target);
    for (const fs::path& name : names) {
        makeFolder((partial.path() / name).parent_path());
        std::error_code error;
        fs::copy_file(result.folder / name, partial.path() / name, error);
        if (!error) fs::permissions(partial.path() / name, fs::perms::owner_write, fs::perm_options::add, error);
        if (error) throw Error("write_failed", {{"path", target.string()}, {"reason", systemReason(error.value())}});
    }
    partial.commit();
}

void pinBaseModel(JobFile& job) {
    const JobFolder own(job.values().value("output", ""));
    for (const Setting& setting : settingsWith(job.values())) {
        if (setting.kind != SettingKind::Path || !setting.key.starts_with("model.") || !job.has(setting.key)) continue;
        const fs::path path = job.at(setting.key).get<std::string>();
        if (!exporterOf(path)) continue;
        const bool hasBegun = !visibleFilesIn(own.checkpoints()).empty() && nameIsTaken(own.jobFile());
        const fs::path before = hasBegun ? JobFile::read(own.jobFile()).values().value(setting.key, "") : "";
        job.set(setting.key, pinnedPath(path, before, lastFreshStart(own)).string());
    }
}

}  // namespace danlu
