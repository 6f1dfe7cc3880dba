#include "app/job_files.h"

#include <QRegularExpression>
#include <algorithm>

#include "app/format.h"
#include "app/launch.h"
#include "job/error.h"
#include "job/installation.h"

namespace danlu {
namespace {

constexpr int kLabelsVersion = 1;
constexpr const char* kAdapterName = "adapter(_high_noise|_low_noise|_model)?\\.safetensors";

/// The entries of that type whose whole name matches. Links are not followed.
std::vector<fs::path> entriesOf(const fs::path& folder, fs::file_type type, const QString& pattern) {
    const QRegularExpression name(QRegularExpression::anchoredPattern(pattern));
    std::vector<fs::path> found;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        std::error_code gone;
        if (entry->symlink_status(gone).type() == type && name.match(toQString(entry->path().filename())).hasMatch())
            found.push_back(entry->path());
    }
    std::ranges::sort(found);
    return found;
}

std::vector<fs::path> filesOf(const fs::path& folder, const QString& pattern) {
    return entriesOf(folder, fs::file_type::regular, pattern);
}

std::vector<fs::path> filesBelow(const fs::path& folder, const QString& pattern) {
    std::vector<fs::path> files = filesOf(folder, pattern);
    for (const fs::path& inner : entriesOf(folder, fs::file_type::directory, ".*"))
        std::ranges::copy(filesBelow(inner, pattern), std::back_inserter(files));
    return files;
}

/// The record comes first, so that a checkpoint that is half deleted no longer counts as one.
std::vector<fs::path> checkpointFiles(const fs::path& checkpoint) {
    std::vector<fs::path> files = filesOf(checkpoint, "checkpoint\\.json");
    std::ranges::copy(filesOf(checkpoint, QString(R"(state\.safetensors|adapter_config\.json|)") + kAdapterName),
                      std::back_inserter(files));
    return files;
}

void collectJobs(const fs::path& folder, int depth, std::vector<fs::path>& found) {
    const JobFolder job(folder);
    if (holdsJob(folder) && (sizeOfFile(job.events()) > 0 || depth == 1)) {
        found.push_back(folder);
    } else if (depth < 4) {
        for (const fs::path& inner : entriesOf(folder, fs::file_type::directory, "[^.].*"))
            collectJobs(inner, depth + 1, found);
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

std::vector<fs::path> jobFoldersIn(const fs::path& folder) {
    std::vector<fs::path> found;
    collectJobs(folder, 0, found);
    return found;
}

std::int64_t bytesIn(const fs::path& folder) {
    std::int64_t bytes = 0;
    std::error_code error;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
    for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
        if (std::error_code gone; !entry->is_symlink(gone)) bytes += sizeOfFile(entry->path());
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
        const Json labels = readJsonFile(folder.root() / "labels.json");
        return {formatValue(labels.value("name", Json())), formatValue(labels.value("notes", Json()))};
    } catch (const InputError&) {
        return {};
    }
}

void writeLabels(const JobFolder& folder, const JobLabels& labels) {
    writeFileAtomically(folder.root() / "labels.json", toLine({{"version", kLabelsVersion},
                                                               {"name", labels.name.toStdString()},
                                                               {"notes", labels.notes.toStdString()}}));
}

std::map<int, fs::path> checkpointsOf(const JobFolder& folder) {
    std::map<int, fs::path> checkpoints;
    for (const fs::path& entry : entriesOf(folder.checkpoints(), fs::file_type::directory, "step-[1-9][0-9]{0,8}")) {
        if (sizeOfFile(entry / "checkpoint.json") > 0)
            checkpoints[toQString(entry.filename()).section('-', 1).toInt()] = entry;
    }
    return checkpoints;
}

bool hasCheckpoint(const JobFolder& folder) {
    return !checkpointsOf(folder).empty() ||
           !entriesOf(folder.checkpoints(), fs::file_type::symlink, "step-.*").empty();
}

std::vector<fs::path> adaptersIn(const fs::path& folder) {
    return filesOf(folder, kAdapterName);
}

void copyCheckpoint(const fs::path& checkpoint, const JobFolder& target) {
    const std::vector<fs::path> files = checkpointFiles(checkpoint);
    if (files.empty()) throw InputError("checkpoint_gone", {{"path", checkpoint.string()}});
    const fs::path partial = target.checkpoints() / ".partial";
    makeFolder(partial);
    for (const fs::path& file : files) {
        std::error_code error;
        fs::create_hard_link(file, partial / file.filename(), error);
        if (error) fs::copy_file(file, partial / file.filename(), error);
        if (std::error_code ignored; error) {
            fs::remove_all(partial, ignored);
            fs::remove(target.checkpoints(), ignored);
        }
        require(error, target.checkpoints());
    }
    renameDurably(partial, target.checkpoints() / checkpoint.filename());
}

std::vector<fs::path> exportAdapters(const fs::path& checkpoint, const fs::path& target, const QString& name) {
    const std::vector<fs::path> adapters = adaptersIn(checkpoint);
    if (adapters.empty()) throw InputError("checkpoint_gone", {{"path", checkpoint.string()}});
    makeFolder(target);
    const QString stem = asFileName(name);
    std::vector<fs::path> written;
    for (const fs::path& adapter : adapters) {
        const QString ending = toQString(adapter.filename()).remove("adapter");
        fs::path file = target / toPath(stem + ending);
        std::error_code error;
        for (int number = 2; fs::exists(file, error); ++number)
            file = target / toPath(stem + '-' + QString::number(number) + ending);
        const fs::path partial = file.string() + ".partial";
        fs::copy_file(adapter, partial, fs::copy_options::overwrite_existing, error);
        if (std::error_code ignored; error) fs::remove(partial, ignored);
        require(error, file);
        renameDurably(partial, written.emplace_back(file));
    }
    return written;
}

fs::path loraFolderIn(const fs::path& comfy) {
    for (const char* inner : {"models/loras", "loras", "ComfyUI/models/loras"}) {
        if (std::error_code ignored; fs::is_directory(comfy / inner, ignored)) return comfy / inner;
    }
    return comfy;
}

fs::path weightsAt(const JobFolder& folder, int step, const std::vector<int>& exportedSteps) {
    const std::map<int, fs::path> checkpoints = checkpointsOf(folder);
    if (checkpoints.contains(step)) return checkpoints.at(step);
    return exportedSteps == std::vector{step} ? folder.exported() : fs::path();
}

fs::path trialFolder(const JobFolder& folder) {
    return folder.root() / "trials";
}

std::vector<Reclaimable> reclaimableIn(const JobFolder& folder) {
    using enum Reclaimable::Kind;
    std::vector<Reclaimable> all{{EarlierCheckpoints}, {LastCheckpoint}, {Previews}, {Cache}};
    const auto add = [&](Reclaimable::Kind kind, const std::vector<fs::path>& files) {
        Reclaimable& group = all.at(static_cast<std::size_t>(kind));
        for (const fs::path& file : files) group.bytes += sizeOfFile(group.files.emplace_back(file));
    };
    const std::map<int, fs::path> checkpoints = checkpointsOf(folder);
    for (const auto& [step, checkpoint] : checkpoints)
        add(step == checkpoints.rbegin()->first ? LastCheckpoint : EarlierCheckpoints, checkpointFiles(checkpoint));
    add(Previews, filesOf(folder.previews(), "step-[0-9]{6,}-[0-9]+\\.(mp4|wav|txt)|reference\\.wav"));
    add(Previews, filesOf(trialFolder(folder), "step-[0-9]+-[0-9a-f]{16}\\.(mp4|wav|txt|json)"));
    // Left by a window that was killed in the middle of a trial.
    for (const fs::path& weights : entriesOf(trialFolder(folder), fs::file_type::directory, "\\.weights-[A-Za-z]{6}"))
        add(Previews, filesBelow(weights, ".*"));
    add(Cache, filesBelow(cacheFolder() / "encoded", ".*\\.safetensors"));
    return all;
}

void reclaim(const JobFolder& folder, const Reclaimable& what) {
    const JobLock noEngine(folder);
    for (const fs::path& file : what.files) {
        std::error_code error;
        fs::remove(file, error);
        require(error, file);
        // This fails, as it should, while anything else is in the folder.
        if (file.parent_path().parent_path() == folder.checkpoints()) fs::remove(file.parent_path(), error);
    }
}

}  // namespace danlu
