#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"
#include "job/job_file.h"
#include "protocol/plan_report.h"

// Each command returns its exit code, or throws.

namespace danlu::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadInput = 2;

int exitCodeFor(const std::exception& error);

/// The folders and manifests that a job names, without the built-in one.
std::vector<fs::path> datasetsOf(const JobFile& job);

struct JobArguments {
    std::string file;
    std::vector<std::string> assignments;

    /// Throws InputError, also if the job could not run in its output folder.
    [[nodiscard]] JobFile read() const;
};

struct SampleArguments {
    std::string model;
    std::string prompt;
    std::string negative;
    bool hasNegative = false;
    std::string output;
    std::string job;
    std::string lora;
    std::string noise;
    std::string image;
    std::string reference;
    std::string referenceText;
    std::string speaker;
    double strength = 1;
    /// Whether progress is printed as events.
    bool events = false;
    /// As for --set.
    std::vector<std::string> assignments;
};

struct ExportArguments {
    std::string folder;
    std::string output;
    std::optional<int> step;
    /// As for --set.
    std::vector<std::string> assignments;
};

struct PackArguments {
    JobArguments job;
    std::string output;
    std::string edition;
    bool lists = false;
    bool leavesModel = false;
};

struct ImportArguments {
    std::string file;
    std::string output;
    int gpus = 0;
};

struct DatasetArguments {
    std::string path;
    std::string model;
    /// As for --set.
    std::vector<std::string> assignments;
    bool splits = false;
    bool joins = false;
    bool checks = false;
    bool excludesFlagged = false;
    bool confirmsDrafts = false;
    bool restoresDrafts = false;
    std::string exportFolder;
    std::string exportForm = "files";
};

struct DownloadArguments {
    std::string name;
    std::string source = "huggingface";
    std::vector<std::string> patterns;
    std::string edition;
    bool dryRun = false;
    bool events = false;
};

struct SelfTestArguments {
    std::string devices = "auto";
    bool full = false;
    bool isShort = false;
    std::string report;
    /// Set in the worker processes that the acceptance run starts.
    int from = -1;
};

int train(Console& console, const JobArguments& arguments, bool profiles);
int plan(Console& console, const JobArguments& arguments, bool queued, const std::string& machineFile);
int sample(Console& console, const SampleArguments& arguments);
int exportCommand(Console& console, const ExportArguments& arguments);
int pack(Console& console, const PackArguments& arguments);
int dataset(Console& console, const DatasetArguments& arguments);
int countTokens(const DatasetArguments& arguments);
int cache(Console& console, bool clear);
int importCommand(Console& console, const ImportArguments& arguments);
int inspect(Console& console, const std::string& path, const std::vector<std::string>& assignments);
int models(Console& console, const std::vector<std::string>& folders);
int download(Console& console, const DownloadArguments& arguments);
int devices(Console& console);
int selftest(Console& console, const std::string& devices);
int acceptanceRun(Console& console, const SelfTestArguments& arguments);
int makePreviews(const std::string& folder);
int probeLink(Console& console, const std::string& devices);

/// Takes what `plan --json` prints.
void printPlan(Console& console, const PlanReport& report);

}  // namespace danlu::cli
