#include "app/jobs/cleanup/reclaim.h"

#include <algorithm>

#include "app/jobs/job_files.h"
#include "base/error.h"
#include "dataset/cache_folders.h"
#include "job/course/first_part.h"
#include "job/course/stars.h"
#include "job/safekeeping.h"
#include "protocol/results.h"

namespace danlu {
namespace {

/// Reading more than this only to delete it would hold the window up. A larger file is read only if it is newer
/// than its record.
constexpr std::int64_t kLargestToCompare = std::int64_t{256} << 20;

Json jsonOrNothing(const fs::path& file) try { return readJsonFile(file); } catch (const InputError&) {
    return Json::object();
}

bool isBaseOfAny(const fs::path& model, const std::vector<fs::path>& jobs) {
    return std::ranges::any_of(jobs, [&](const fs::path& job) {
        try {
            JobFile file = JobFile::read(JobFolder(job).jobFile());
            pinBaseModel(file);
            return std::ranges::any_of(file.values(), [&](const Json& value) {
                const fs::path path = value.is_string() ? value.get<std::string>() : "";
                return path.is_absolute() && liesInside(path, model);
            });
        } catch (const InputError&) {
            return false;
        }
    });
}

std::vector<fs::path> sealedFilesIn(const fs::path& checkpoint) {
    const Json checksums = CheckpointFolder(checkpoint).checksums();
    std::vector<fs::path> files;
    for (const fs::path& name : visibleFilesIn(checkpoint)) {
        if (checksums.contains(name.string())) files.push_back(checkpoint / name);
    }
    return files;
}

/// Nothing while the second network has no result, or has a star.
std::vector<fs::path> firstNetworkWithDependents(const JobFolder& folder, const Ledger& ledger) {
    const std::optional<FirstPart> first = FirstPart::of(folder);
    if (!first || Ledger::resultsOf(folder).empty()) return {};
    std::vector<fs::path> files;
    for (const auto& [step, checkpoint] : checkpointsOf(folder)) {
        if (step <= first->step) continue;
        if (isStarred(CheckpointFolder(checkpoint))) return {};
        std::ranges::copy(sealedFilesIn(checkpoint), std::back_inserter(files));
    }
    std::ranges::copy(ledger.filesIn(FirstPart::folderIn(folder)), std::back_inserter(files));
    return files;
}

/// A checkpoint's record goes with the last of its files, and a folder with the last thing in it.
void removeWhatIsLeftOf(const fs::path& file, const JobFolder& folder) {
    std::error_code notEmpty;
    const Json checksums = CheckpointFolder(file.parent_path()).checksums();
    bool describesNothing = !checksums.empty();
    for (const auto& entry : checksums.items()) describesNothing &= !nameIsTaken(file.parent_path() / entry.key());
    if (describesNothing) fs::remove(CheckpointFolder(file.parent_path()).record(), notEmpty);
    for (fs::path above = file.parent_path(); above.parent_path() != folder.root() && fs::remove(above, notEmpty);)
        above = above.parent_path();
    if (liesInside(file, FirstPart::folderIn(folder))) fs::remove(FirstPart::folderIn(folder), notEmpty);
}

}  // namespace

std::vector<fs::path> trialFiles(const JobFolder& folder) {
    // Each trial has the engine's answer beside it, which names its file.
    std::vector<fs::path> files;
    for (const fs::path& name : visibleFilesIn(folder.trials())) {
        const fs::path record = folder.trials() / name;
        const Json made = record.extension() == ".json" ? jsonOrNothing(record).value("path", Json()) : Json();
        if (!made.is_string() || fs::path(made.get<std::string>()).stem() != record.stem()) continue;
        files.push_back(record.parent_path() / fs::path(made.get<std::string>()).filename());
        files.push_back(record);
    }
    return files;
}

bool wasChanged(const fs::path& file, const JobFolder& folder, const Ledger& ledger) {
    const bool isInCheckpoint = file.parent_path().parent_path() == folder.checkpoints();
    const fs::path record = isInCheckpoint ? CheckpointFolder(file.parent_path()).record() : folder.ledger();
    if (std::error_code gone;
        sizeOfFile(file) > kLargestToCompare && fs::last_write_time(file, gone) <= fs::last_write_time(record, gone)) {
        return false;
    }
    if (isInCheckpoint)
        return CheckpointFolder(file.parent_path()).checksums().value(file.filename().string(), Json()) !=
               contentsChecksum(file);
    return ledger.lists(file) && !ledger.holds(file);
}

std::vector<Reclaimable> reclaimableIn(const JobFolder& folder, const std::vector<fs::path>& otherJobs) {
    using enum Reclaimable::Kind;
    std::vector<Reclaimable> all{{EarlierCheckpoints}, {LastCheckpoint}, {Previews},    {Cache, {}, cacheBytes()},
                                 {SavedLoras},         {EarlierResults}, {FirstNetwork}};
    const auto add = [&](Reclaimable::Kind kind, const std::vector<fs::path>& files) {
        Reclaimable& group = all.at(static_cast<std::size_t>(kind));
        for (const fs::path& file : files) group.bytes += sizeOfFile(group.files.emplace_back(file));
    };
    const std::map<int, fs::path> checkpoints = checkpointsOf(folder);
    for (const auto& [step, checkpoint] : checkpoints) {
        if (isStarred(CheckpointFolder(checkpoint))) continue;
        const Reclaimable::Kind state = step == checkpoints.rbegin()->first ? LastCheckpoint : EarlierCheckpoints;
        for (const fs::path& file : sealedFilesIn(checkpoint))
            add(file == CheckpointFolder(checkpoint).state() ? state : SavedLoras, {file});
    }
    add(Previews, trialFiles(folder));
    try {
        const Ledger ledger(folder);
        add(Previews, ledger.filesIn(folder.previews()));
        std::vector<JobResult> results = Ledger::resultsOf(folder);
        if (!results.empty()) results.pop_back();
        for (const JobResult& result : results) {
            if (!isBaseOfAny(result.folder, otherJobs)) add(EarlierResults, ledger.filesIn(result.folder));
        }
        if (!isBaseOfAny(FirstPart::folderIn(folder), otherJobs))
            add(FirstNetwork, firstNetworkWithDependents(folder, ledger));
    } catch (const InputError& error) {
        qWarning("Nothing that the ledger lists is offered for deletion: %s", error.what());
    }
    return all;
}

void reclaim(const JobFolder& folder, const Reclaimable& what) {
    const JobLock noEngine(folder);
    if (what.kind == Reclaimable::Kind::Cache) return clearCache();
    const Ledger ledger(folder);
    for (const fs::path& file : what.files) {
        // It may have gone with another kind.
        if (!nameIsTaken(file) || wasChanged(file, folder, ledger)) continue;
        std::error_code error;
        fs::remove(file, error);
        if (error) throw Error("write_failed", {{"path", file.string()}, {"reason", systemReason(error.value())}});
        removeWhatIsLeftOf(file, folder);
    }
}

}  // namespace danlu
