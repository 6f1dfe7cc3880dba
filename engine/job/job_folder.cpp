#include "job/job_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <optional>

#include "base/error.h"
#include "job/course/first_part.h"

namespace danlu {
namespace {

constexpr int kCommandVersion = 1;
constexpr std::string_view kStepPrefix = "step-";
constexpr std::string_view kAdapterStem = "adapter";
constexpr std::array<std::string_view, 4> kCommandNames{"stop", "save", "preview", "prompts"};

std::string stepName(int step) {
    return std::string(kStepPrefix) + std::to_string(step);
}

fs::path lockFile(const JobFolder& folder) {
    return folder.root() / ".lock";
}

// Open-file-description locks can be tested without taking them, so looking never blocks an engine's start.
struct flock wholeFile() {
    return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

std::optional<Command> readCommand(const fs::path& file) {
    try {
        const Json request = readJsonFile(file);
        const auto* name = std::ranges::find(kCommandNames, request.value("command", ""));
        if (name == kCommandNames.end()) return std::nullopt;
        return Command{static_cast<Command::Kind>(name - kCommandNames.begin()),
                       request.value("prompts", std::vector<std::string>())};
    } catch (const std::exception&) {
        return std::nullopt;  // A stray file must not end a run.
    }
}

}  // namespace

fs::path CheckpointFolder::adapter(const std::string& name) const {
    return m_root / (std::string(kAdapterStem) + (name.empty() ? "" : "_") + name + ".safetensors");
}

std::optional<std::string> CheckpointFolder::adapterNameOf(const fs::path& file) {
    const std::string stem = file.stem().string();
    std::string name = stem.substr(std::min(stem.size(), kAdapterStem.size() + 1));
    if (CheckpointFolder("").adapter(name) != file.filename()) return std::nullopt;
    return name;
}

Json CheckpointFolder::checksums() const try {
    const Json files = readJsonFile(record()).value("files", Json());
    return files.is_object() ? files : Json::object();
} catch (const InputError&) {
    return Json::object();
}

std::vector<fs::path> CheckpointFolder::adapters() const {
    const Json recorded = checksums();
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::directory_iterator entry(m_root, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        const fs::path& file = entry->path();
        const bool isOwn = recorded.empty() || recorded.contains(file.filename().string());
        if (std::error_code gone; isOwn && adapterNameOf(file) && fs::is_regular_file(entry->symlink_status(gone)))
            files.push_back(file);
    }
    std::ranges::sort(files);
    return files;
}

CheckpointFolder JobFolder::checkpoint(int step) const {
    return CheckpointFolder(checkpoints() / stepName(step));
}

std::optional<int> JobFolder::stepOfCheckpoint(const fs::path& folder) {
    const std::string name = folder.filename().string();
    if (!name.starts_with(kStepPrefix)) return std::nullopt;
    int step = 0;
    std::from_chars(name.data() + kStepPrefix.size(), name.data() + name.size(), step);
    return step > 0 && name == stepName(step) ? std::optional(step) : std::nullopt;
}

fs::path JobFolder::result(int step, const std::vector<int>& fromSteps) const {
    return results() / (fromSteps.size() == 1 ? stepName(fromSteps.front()) : "average-at-" + stepName(step));
}

fs::path JobFolder::preview(int step, int index, const std::string& extension) const {
    // Zeros in front make a file manager list them in the order of their steps.
    constexpr std::size_t kDigits = 6;
    std::string number = std::to_string(step);
    number.insert(0, kDigits - std::min(kDigits, number.size()), '0');
    return previews() / (std::string(kStepPrefix) + number + "-" + std::to_string(index) + extension);
}

bool JobFolder::hasRun() const {
    std::error_code absent;
    return fs::exists(ledger(), absent) || (fs::exists(events(), absent) && fs::exists(jobFile(), absent));
}

bool JobFolder::isOwnEntry(const fs::path& entry) {
    static const JobFolder bare("");
    static const std::array names{bare.checkpoints(), bare.commands(),          bare.engineLog(),   bare.events(),
                                  bare.exported(),    bare.jobFile(),           bare.labels(),      bare.previews(),
                                  bare.trace(),       bare.results(),           bare.tensorBoard(), bare.trials(),
                                  bare.voices(),      FirstPart::folderIn(bare)};
    const fs::path name = entry.filename();
    return std::ranges::count(names, name) > 0 || name.native().starts_with(bare.originalJobStem().native());
}

bool JobFolder::isRunning() const {
    const int descriptor = ::open(lockFile(*this).c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct flock lock = wholeFile();
    const bool held = ::fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    ::close(descriptor);
    return held;
}

void JobFolder::send(const Command& command) const {
    Json request{{"version", kCommandVersion}, {"command", kCommandNames.at(static_cast<std::size_t>(command.kind))}};
    if (command.kind == Command::Kind::Prompts) request["prompts"] = command.prompts;
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    makeFolder(commands());
    writeFileAtomically(commands() / (std::to_string(now) + ".json"), toLine(request));
}

std::vector<Command> JobFolder::takeCommands() const {
    std::error_code ignored;
    std::vector<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(commands(), ignored)) {
        if (entry.path().extension() == ".json") files.push_back(entry.path());
    }
    std::ranges::sort(files);
    std::vector<Command> waiting;
    for (const fs::path& file : files) {
        std::optional<Command> command = readCommand(file);
        if (!command) continue;
        waiting.push_back(std::move(*command));
        fs::remove(file, ignored);
    }
    return waiting;
}

JobLock::JobLock(const JobFolder& folder) {
    makeFolder(folder.root());
    const std::string path = folder.root().string();
    m_descriptor = ::open(lockFile(folder).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (m_descriptor < 0) throw InputError("folder_unwritable", {{"path", path}, {"reason", systemReason(errno)}});
    struct flock lock = wholeFile();
    // Other errors mean a file system without locks, where training is still possible.
    if (::fcntl(m_descriptor, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
        ::close(m_descriptor);
        throw InputError("job_running", {{"path", path}});
    }
}

JobLock::~JobLock() {
    ::close(m_descriptor);
}

}  // namespace danlu
