#include "job/job_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>

#include "base/error.h"

namespace danlu {
namespace {

constexpr int kCommandVersion = 1;
constexpr std::array<std::string_view, 4> kCommandNames{"stop", "save", "preview", "prompts"};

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

bool JobFolder::hasRun() const {
    std::error_code absent;
    return fs::exists(ledger(), absent) || (fs::exists(events(), absent) && fs::exists(jobFile(), absent));
}

bool JobFolder::isOwnEntry(const fs::path& entry) {
    constexpr std::array<std::string_view, 13> kNames{
        "checkpoints", "commands",     "engine.log", "events.jsonl", "export", "job.toml",          "labels.json",
        "previews",    "profile.json", "results",    "tensorboard",  "trials", "voices.safetensors"};
    const std::string name = entry.filename().string();
    return std::ranges::count(kNames, name) > 0 || name.starts_with("job.original");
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
