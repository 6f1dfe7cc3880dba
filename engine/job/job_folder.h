#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"

namespace danlu {

/// A request to the engine that is running a job.
struct Command {
    enum class Kind : std::uint8_t { Stop, Save, Preview, Prompts };
    Kind kind = Kind::Stop;
    std::vector<std::string> prompts;  ///< For Kind::Prompts.
};

/// Where everything about one job lives. The window and the engine meet only here.
class JobFolder {
public:
    explicit JobFolder(fs::path root) : m_root(std::move(root)) {}

    [[nodiscard]] const fs::path& root() const { return m_root; }
    [[nodiscard]] fs::path jobFile() const { return m_root / "job.toml"; }
    [[nodiscard]] fs::path events() const { return m_root / "events.jsonl"; }
    [[nodiscard]] fs::path commands() const { return m_root / "commands"; }
    [[nodiscard]] fs::path checkpoints() const { return m_root / "checkpoints"; }
    [[nodiscard]] fs::path previews() const { return m_root / "previews"; }
    [[nodiscard]] fs::path exported() const { return m_root / "export"; }
    /// Holds a folder for each time that the job finished. export/ shows the newest of them.
    [[nodiscard]] fs::path results() const { return m_root / "results"; }
    [[nodiscard]] fs::path ledger() const { return m_root / ".ledger.json"; }

    /// Whether a job has run here.
    [[nodiscard]] bool hasRun() const;
    /// Whether this file or folder directly inside the root is one that jobs write, and so no part of a dataset or
    /// a model that shares the folder.
    [[nodiscard]] static bool isOwnEntry(const fs::path& entry);

    /// Whether an engine holds the folder's lock. The kernel drops it with the process, so it is never stale.
    [[nodiscard]] bool isRunning() const;

    void send(const Command& command) const;
    /// Removes and returns the waiting commands, oldest first.
    [[nodiscard]] std::vector<Command> takeCommands() const;

private:
    fs::path m_root;
};

/// Makes the job folder and keeps other engines out of it. Throws InputError if it cannot.
class JobLock {
public:
    explicit JobLock(const JobFolder& folder);
    ~JobLock();
    JobLock(const JobLock&) = delete;
    JobLock& operator=(const JobLock&) = delete;

private:
    int m_descriptor = -1;
};

}  // namespace danlu
