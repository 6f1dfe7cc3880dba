#pragma once

#include <cstdint>
#include <optional>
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

/// The files of one checkpoint. A result and export/ give their adapters the same names.
class CheckpointFolder {
public:
    explicit CheckpointFolder(fs::path root) : m_root(std::move(root)) {}

    [[nodiscard]] const fs::path& root() const { return m_root; }
    /// Lists the other files with their checksums, and is written last.
    [[nodiscard]] fs::path record() const { return m_root / "checkpoint.json"; }
    /// All that training needs to go on.
    [[nodiscard]] fs::path state() const { return m_root / "state.safetensors"; }
    /// A model that has one adapter for each of its experts tells them apart by `name`.
    [[nodiscard]] fs::path adapter(const std::string& name = {}) const;
    /// The two files of an adapter in PEFT's form.
    [[nodiscard]] fs::path peftAdapter() const { return adapter("model"); }
    [[nodiscard]] fs::path peftConfig() const { return m_root / "adapter_config.json"; }

    /// The name that `adapter` was given to make this path; nothing if it is no adapter's path.
    [[nodiscard]] static std::optional<std::string> adapterNameOf(const fs::path& file);
    /// The record's checksums by file name; an empty object if it cannot be read.
    [[nodiscard]] Json checksums() const;
    /// The adapter files that are there, sorted. Where there is a record, only those that it lists count.
    [[nodiscard]] std::vector<fs::path> adapters() const;

private:
    fs::path m_root;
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

    /// A job file that a person wrote is kept under this name, followed by a number if need be, and by ".toml".
    [[nodiscard]] fs::path originalJobStem() const { return m_root / "job.original"; }
    [[nodiscard]] fs::path tensorBoard() const { return m_root / "tensorboard"; }
    /// The trace that `train --profile` writes.
    [[nodiscard]] fs::path trace() const { return m_root / "profile.json"; }
    /// What a speech model knows of each speaker in the dataset.
    [[nodiscard]] fs::path voices() const { return m_root / "voices.safetensors"; }
    /// The rehearsal writes a state here and deletes it, to find out whether a checkpoint can be saved.
    [[nodiscard]] fs::path trialWrite() const { return m_root / ".trial-write"; }

    /// All that an engine printed which the window started, including a refusal from before its first event.
    [[nodiscard]] fs::path engineLog() const { return m_root / "engine.log"; }
    /// When the window last started an engine here.
    [[nodiscard]] fs::path launchRecord() const { return m_root / ".launch"; }
    /// The name and the notes that the user gave the job.
    [[nodiscard]] fs::path labels() const { return m_root / "labels.json"; }
    /// Holds what the prompts gave that the user tried out.
    [[nodiscard]] fs::path trials() const { return m_root / "trials"; }

    [[nodiscard]] CheckpointFolder checkpoint(int step) const;
    /// The step that `checkpoint` was given to make this folder's name; nothing for any other name.
    [[nodiscard]] static std::optional<int> stepOfCheckpoint(const fs::path& folder);
    /// Where a result of the run that ended at `step` goes, unless that name has been used.
    [[nodiscard]] fs::path result(int step, const std::vector<int>& fromSteps) const;
    /// Of the prompt with that index. The extension has its dot, as in ".mp4".
    [[nodiscard]] fs::path preview(int step, int index, const std::string& extension) const;
    /// The recording that a voice's previews should sound like.
    [[nodiscard]] fs::path previewReference() const { return previews() / "reference.wav"; }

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
