#include "app/jobs/cleanup/deletion.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "app/jobs/cleanup/reclaim.h"
#include "app/jobs/job_files.h"
#include "app/jobs/submission.h"
#include "base/error.h"
#include "job/course/first_part.h"
#include "job/safekeeping.h"
#include "protocol/event_log.h"
#include "protocol/results.h"
#include "protocol/stored_job.h"
#include "remote/job_record.h"

namespace danlu {
namespace {

/// The file of a result that a file in export/ is a copy of, going by name and size; or else an empty path.
fs::path originalOfExported(const fs::path& file, const JobFolder& folder, const Ledger& ledger) {
    const std::vector<JobResult> results = Ledger::resultsOf(folder);
    if (results.empty()) return {};
    fs::path original = results.back().folder / file.lexically_relative(folder.exported());
    return ledger.lists(original) && sizeOfFile(original) == sizeOfFile(file) ? original : fs::path();
}

bool isExported(const fs::path& file, const JobFolder& folder) {
    return *file.lexically_relative(folder.root()).begin() == folder.exported().filename();
}

/// export/ comes first, since its files are known by their originals.
std::vector<fs::path> productsOf(const JobFolder& folder) {
    const Ledger ledger(folder);
    std::vector<fs::path> files;
    for (const fs::path& name : visibleFilesIn(folder.exported())) {
        if (!originalOfExported(folder.exported() / name, folder, ledger).empty())
            files.push_back(folder.exported() / name);
    }
    for (const fs::path& place : {folder.results(), folder.previews(), FirstPart::folderIn(folder)})
        std::ranges::copy(ledger.filesIn(place), std::back_inserter(files));
    if (ledger.lists(folder.voices())) files.push_back(folder.voices());
    std::ranges::copy(trialFiles(folder), std::back_inserter(files));
    for (const auto& [step, root] : checkpointsOf(folder)) {
        const CheckpointFolder checkpoint(root);
        const Json checksums = checkpoint.checksums();
        for (const fs::path& name : visibleFilesIn(root)) {
            if (checksums.contains(name.string())) files.push_back(root / name);
        }
    }
    return files;
}

/// What describes the job and its products. Only Danlu writes files of these names or contents in a job's folder.
std::vector<fs::path> recordsOf(const JobFolder& folder) {
    std::vector<fs::path> files;
    for (const auto& [step, root] : checkpointsOf(folder)) {
        if (!CheckpointFolder(root).checksums().empty()) files.push_back(CheckpointFolder(root).record());
        files.push_back(root / ".star.json");
    }
    for (const fs::path& name : visibleFilesIn(folder.tensorBoard())) {
        if (name.native().starts_with("events.out.tfevents.") && name.native().find(".danlu") != std::string::npos)
            files.push_back(folder.tensorBoard() / name);
    }
    if (readLabels(folder).areDanlus) files.push_back(folder.labels());
    if (holdsJob(folder.root()) && isStoredByDanlu(folder)) files.push_back(folder.jobFile());
    // A job file may lie beside the user's own files of these two names.
    if (!EventReader(folder.events()).readEvents(1).empty()) files.push_back(folder.events());
    if (nameIsTaken(folder.launchRecord())) files.push_back(folder.engineLog());
    files.insert(files.end(), {folder.launchRecord(), submissionFile(folder), folder.root() / ".automatic.json",
                               folder.root() / ".pace.json", folder.ledger()});
    return files;
}

/// The paths below `root` that a job's settings name.
std::vector<fs::path> inputsBelow(const fs::path& root, const fs::path& job) try {
    JobFile file = JobFile::read(JobFolder(job).jobFile());
    std::vector<Json> values(file.values().begin(), file.values().end());
    pinBaseModel(file);
    values.insert(values.end(), file.values().begin(), file.values().end());
    std::vector<fs::path> inputs;
    for (const Json& value : values) {
        const fs::path path = value.is_string() ? value.get<std::string>() : "";
        if (path.is_absolute() && liesInside(path, root) && !liesInside(root, path)) inputs.push_back(path);
    }
    return inputs;
} catch (const InputError&) {
    return {};
}

bool isPlainFileOf(const fs::path& file, const JobFolder& folder) {
    std::error_code absent;
    const fs::path real = fs::canonical(folder.root(), absent) / file.lexically_relative(folder.root());
    return fs::is_regular_file(fs::symlink_status(file, absent)) && fs::canonical(file, absent) == real;
}

std::int64_t bytesOnDisk(const std::vector<fs::path>& files) {
    std::int64_t bytes = 0;
    std::set<ino_t> counted;
    for (const fs::path& file : files) {
        if (struct stat status{}; ::lstat(file.c_str(), &status) == 0 && counted.insert(status.st_ino).second)
            bytes += status.st_size;
    }
    return bytes;
}

bool isStillDanlus(const fs::path& file, const JobFolder& folder, const Ledger& ledger) {
    if (!isPlainFileOf(file, folder)) return false;
    if (isExported(file, folder)) {
        const fs::path original = originalOfExported(file, folder, ledger);
        return !original.empty() && haveSameContents(file, original) && !wasChanged(original, folder, ledger);
    }
    const bool describesCheckpoint =
        file == CheckpointFolder(file.parent_path()).record() || file.filename().native().starts_with('.');
    return describesCheckpoint || !wasChanged(file, folder, ledger);
}

void removeIfEmpty(const fs::path& folder) {
    std::error_code notEmpty;
    if (fs::is_directory(fs::symlink_status(folder, notEmpty))) fs::remove(folder, notEmpty);
}

}  // namespace

Deletion deletionOf(const JobFolder& folder, const std::vector<fs::path>& jobs) {
    Deletion deletion{.files = productsOf(folder)};
    for (const fs::path& job : jobs) {
        const std::vector<fs::path> inputs =
            job == folder.root() ? std::vector<fs::path>() : inputsBelow(folder.root(), job);
        const auto isNeeded = [&](const fs::path& file) {
            return std::ranges::any_of(inputs, std::bind_front(liesInside, file));
        };
        if (std::erase_if(deletion.files, isNeeded) > 0) deletion.dependents.push_back(job);
    }
    std::ranges::copy(recordsOf(folder), std::back_inserter(deletion.files));
    std::erase_if(deletion.files, [&](const fs::path& file) { return !isPlainFileOf(file, folder); });
    deletion.bytes = bytesOnDisk(deletion.files);
    return deletion;
}

bool deleteJob(const JobFolder& folder, const Deletion& deletion) {
    if (nameIsTaken(remote::LinkFiles(folder).record())) remote::bringHome(folder);
    {
        const JobLock noEngine(folder);
        const Ledger ledger(folder);
        for (const fs::path& file : deletion.files) {
            if (!isStillDanlus(file, folder, ledger)) continue;
            std::error_code error;
            fs::remove(file, error);
            if (error) throw Error("write_failed", {{"path", file.string()}, {"reason", systemReason(error.value())}});
            for (fs::path above = file.parent_path(); above != folder.root(); above = above.parent_path())
                removeIfEmpty(above);
        }
        std::ignore = folder.takeCommands();
        for (const fs::path& place : {folder.commands(), folder.checkpoints(), folder.previews(), folder.trials()})
            removeIfEmpty(place);
        std::error_code absent;
        fs::remove(folder.root() / ".lock", absent);
    }
    removeIfEmpty(folder.root());
    return !nameIsTaken(folder.root());
}

}  // namespace danlu
