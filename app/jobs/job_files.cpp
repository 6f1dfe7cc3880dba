#include "app/jobs/job_files.h"

#include <sys/stat.h>

#include <QRegularExpression>
#include <algorithm>
#include <set>

#include "app/format.h"
#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

constexpr int kLabelsVersion = 1;

/// The entries of that type that are not hidden. Links are not followed.
std::vector<fs::path> entriesOf(const fs::path& folder, fs::file_type type) {
    std::vector<fs::path> found;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        std::error_code gone;
        if (entry->symlink_status(gone).type() == type && !entry->path().filename().native().starts_with('.'))
            found.push_back(entry->path());
    }
    std::ranges::sort(found);
    return found;
}

/// Without what the user keeps there.
std::vector<fs::path> checkpointFiles(const CheckpointFolder& checkpoint) {
    std::vector<fs::path> files = checkpoint.adapters();
    for (const fs::path& file : {checkpoint.record(), checkpoint.state(), checkpoint.peftConfig()}) {
        if (std::error_code absent; fs::is_regular_file(fs::symlink_status(file, absent))) files.push_back(file);
    }
    return files;
}

void collectJobs(const fs::path& folder, int depth, std::vector<fs::path>& found) {
    const JobFolder job(folder);
    if (holdsJob(folder) && (sizeOfFile(job.events()) > 0 || depth == 1)) {
        found.push_back(folder);
    } else if (depth < 4) {
        for (const fs::path& inner : entriesOf(folder, fs::file_type::directory)) collectJobs(inner, depth + 1, found);
    }
}

void require(const std::error_code& error, const fs::path& path) {
    if (error) throw Error("write_failed", {{"path", path.string()}, {"reason", systemReason(error.value())}});
}

}  // namespace

bool holdsJob(const fs::path& folder) {
    std::error_code ignored;
    return !folder.empty() && fs::is_regular_file(JobFolder(folder).jobFile(), ignored);
}

std::optional<fs::path> jobFolderAt(const fs::path& path) {
    const fs::path folder = JobFolder(path.parent_path()).jobFile() == path ? path.parent_path() : path;
    return holdsJob(folder) ? std::optional(folder) : std::nullopt;
}

std::int64_t sizeOfFile(const fs::path& file) {
    std::error_code error;
    const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
    return error ? 0 : size;
}

std::vector<fs::path> jobFoldersIn(const fs::path& folder) {
    std::vector<fs::path> found;
    collectJobs(folder, 0, found);
    return found;
}

std::int64_t bytesIn(const fs::path& folder) {
    std::int64_t bytes = 0;
    std::error_code error;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
    // The newest result lies under two names.
    std::set<ino_t> counted;
    for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
        struct stat status{};
        if (::lstat(entry->path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
        if (status.st_nlink == 1 || counted.insert(status.st_ino).second) bytes += status.st_size;
    }
    return bytes;
}

bool isTaken(const fs::path& folder) {
    std::error_code ignored;
    return fs::exists(folder, ignored) && !(fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored));
}

fs::path freeFolder(const fs::path& parent, const std::string& name) {
    fs::path folder = parent / name;
    for (int number = 2; isTaken(folder); ++number) folder = parent / (name + "-" + std::to_string(number));
    return folder;
}

QString asFileName(const QString& title) {
    return title.right(60).replace(QRegularExpression(R"([/\\:*?<>|\x22]|^\.)"), "_");
}

JobLabels readLabels(const JobFolder& folder) {
    try {
        const Json labels = readJsonFile(folder.labels());
        return {formatValue(labels.value("name", Json())), formatValue(labels.value("notes", Json())),
                labels.contains("version") && labels.contains("notes")};
    } catch (const InputError&) {
        return {};
    }
}

void writeLabels(const JobFolder& folder, const JobLabels& labels) {
    const fs::path file = folder.labels();
    if (nameIsTaken(file) && !readLabels(folder).areDanlus) setAside(file);
    writeFileAtomically(file, toLine({{"version", kLabelsVersion},
                                      {"name", labels.name.toStdString()},
                                      {"notes", labels.notes.toStdString()}}));
}

std::map<int, fs::path> checkpointsOf(const JobFolder& folder) {
    std::map<int, fs::path> checkpoints;
    for (const fs::path& entry : entriesOf(folder.checkpoints(), fs::file_type::directory)) {
        const std::optional<int> step = JobFolder::stepOfCheckpoint(entry);
        if (step && sizeOfFile(CheckpointFolder(entry).record()) > 0) checkpoints[*step] = entry;
    }
    return checkpoints;
}

bool canResumeFrom(const fs::path& checkpoint) {
    return sizeOfFile(CheckpointFolder(checkpoint).state()) > 0;
}

bool hasCheckpoint(const JobFolder& folder) {
    return std::ranges::any_of(checkpointsOf(folder), [](const auto& entry) { return canResumeFrom(entry.second); }) ||
           std::ranges::any_of(entriesOf(folder.checkpoints(), fs::file_type::symlink),
                               [](const fs::path& link) { return JobFolder::stepOfCheckpoint(link).has_value(); });
}

void copyCheckpoint(const fs::path& checkpoint, const JobFolder& target) {
    if (!canResumeFrom(checkpoint)) throw InputError("checkpoint_gone", {{"path", checkpoint.string()}});
    try {
        PartialFolder partial(target.checkpoints() / checkpoint.filename());
        for (const fs::path& file : checkpointFiles(CheckpointFolder(checkpoint)))
            linkOrCopy(file, partial.path() / file.filename());
        partial.commit();
    } catch (const Error&) {
        std::error_code notEmpty;
        fs::remove(target.checkpoints(), notEmpty);
        throw;
    }
}

std::vector<fs::path> exportAdapters(const fs::path& checkpoint, const fs::path& target, const QString& name) {
    const std::vector<fs::path> adapters = CheckpointFolder(checkpoint).adapters();
    if (adapters.empty()) throw InputError("checkpoint_gone", {{"path", checkpoint.string()}});
    makeFolder(target);
    const QString stem = asFileName(name);
    std::vector<fs::path> written;
    for (const fs::path& adapter : adapters) {
        const std::string expert = CheckpointFolder::adapterNameOf(adapter).value_or("");
        const fs::path file =
            unusedName(target / toPath(stem), (expert.empty() ? "" : "_") + expert + adapter.extension().string());
        const PartialFolder partial(target);
        std::error_code error;
        fs::copy_file(adapter, partial.path() / adapter.filename(), error);
        require(error, file);
        renameDurably(partial.path() / adapter.filename(), written.emplace_back(file));
    }
    return written;
}

fs::path loraFolderIn(const fs::path& comfy) {
    for (const char* inner : {"models/loras", "loras", "ComfyUI/models/loras"}) {
        if (std::error_code ignored; fs::is_directory(comfy / inner, ignored)) return comfy / inner;
    }
    return comfy;
}

std::map<int, JobResult> resultsByStep(const JobFolder& folder) {
    std::map<int, JobResult> byStep;
    int number = 0;
    for (const JobResult& result : Ledger::resultsOf(folder)) {
        --number;
        if (nameIsTaken(result.folder)) byStep[result.steps.size() == 1 ? result.steps.front() : number] = result;
    }
    return byStep;
}

fs::path resultAt(const JobFolder& folder, int step, const std::vector<int>& exportedSteps) {
    const std::map<int, JobResult> results = resultsByStep(folder);
    if (results.contains(step)) return results.at(step).folder;
    return exportedSteps == std::vector{step} ? folder.exported() : fs::path();
}

std::optional<int> stepOfResult(const JobFolder& folder, const std::vector<int>& exportedSteps) {
    if (exportedSteps.size() == 1) return exportedSteps.front();
    for (const auto& [step, result] : resultsByStep(folder)) {
        if (result.steps == exportedSteps) return step;
    }
    return std::nullopt;
}

fs::path weightsAt(const JobFolder& folder, int step, const std::vector<int>& exportedSteps) {
    const std::map<int, fs::path> checkpoints = checkpointsOf(folder);
    return checkpoints.contains(step) ? checkpoints.at(step) : resultAt(folder, step, exportedSteps);
}

fs::path logOf(const JobFolder& folder) {
    return sizeOfFile(folder.engineLog()) > 0 ? folder.engineLog() : folder.events();
}

}  // namespace danlu
