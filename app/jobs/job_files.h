#pragma once

#include <QString>
#include <map>
#include <vector>

#include "protocol/ledger.h"

// What the window reads and copies in job folders. What writes throws Error.

namespace danlu {

bool holdsJob(const fs::path& folder);
/// Takes a job's folder or its job file. Nothing if the path is neither.
std::optional<fs::path> jobFolderAt(const fs::path& path);
/// 0 if there is no such file.
std::int64_t sizeOfFile(const fs::path& file);
/// Down to four levels. Below the first, only folders that have run count, since a job file may lie anywhere.
std::vector<fs::path> jobFoldersIn(const fs::path& folder);
std::int64_t bytesIn(const fs::path& folder);
/// Whether anything but an empty folder has that path.
bool isTaken(const fs::path& folder);
/// `name` inside `parent`, with a number if that is taken.
fs::path freeFolder(const fs::path& parent, const std::string& name);
/// A job's title, without what a file's name cannot hold on any system.
QString asFileName(const QString& title);

struct JobLabels {
    QString name;
    QString notes;
    /// Whether they were read from a file that Danlu wrote. A dataset's labels may have the same name.
    bool areDanlus = false;
};
JobLabels readLabels(const JobFolder& folder);
void writeLabels(const JobFolder& folder, const JobLabels& labels);

/// By step, with those of which only the LoRA is left.
std::map<int, fs::path> checkpointsOf(const JobFolder& folder);
/// Whether training can go on from this checkpoint.
bool canResumeFrom(const fs::path& checkpoint);
/// Whether it can from any, as the engine sees it, which follows links.
bool hasCheckpoint(const JobFolder& folder);
/// By hard links where it can. A failure leaves nothing behind.
void copyCheckpoint(const fs::path& checkpoint, const JobFolder& target);
/// Copies a checkpoint's LoRA files into `target` under names that begin with `name`, never over another file.
std::vector<fs::path> exportAdapters(const fs::path& checkpoint, const fs::path& target, const QString& name);
/// Takes ComfyUI's own folder, its models folder, or the loras folder itself.
fs::path loraFolderIn(const fs::path& comfy);

/// The job's finished results that are still there, by step. An average is of no one step, and has a number below 0.
std::map<int, JobResult> resultsByStep(const JobFolder& folder);
/// The folder of that result, or export/ in a job of release 0.1 if it was made from that step alone. Otherwise empty.
fs::path resultAt(const JobFolder& folder, int step, const std::vector<int>& exportedSteps);
/// The step, as in resultsByStep, of the result that was made from these. Nothing if there are none.
std::optional<int> stepOfResult(const JobFolder& folder, const std::vector<int>& exportedSteps);
/// The checkpoint, or else the result. Empty if there is neither.
fs::path weightsAt(const JobFolder& folder, int step, const std::vector<int>& exportedSteps);

/// All that the engine printed, or else the events of a job that was not started from a window.
fs::path logOf(const JobFolder& folder);

}  // namespace danlu
