#pragma once

#include <optional>

#include "app/remote/remote_machine.h"
#include "base/files.h"

namespace danlu {

/// All that the user has said about a machine.
struct MachineEntry {
    RemoteMachine remote;
    /// 0 if it costs nothing, or the price is not known.
    double pricePerHour = 0;
    /// A sign, such as "¥".
    QString currency;

    bool operator==(const MachineEntry&) const = default;
};

/// The request to shut a machine down after its last job, or what became of that.
struct ShutdownOrder {
    enum class State : std::uint8_t { None, Waiting, Done, Failed };

    State state = State::None;
    /// In seconds since 1970. While it waits, only jobs that end after this count. Otherwise it is when it was tried.
    double time = 0;
    std::optional<Message> failure;

    bool operator==(const ShutdownOrder&) const = default;
};

/// What is stored of one machine. Each file is replaced whole and has one purpose, so several windows can share the
/// list without a lock. What writes throws Error.
class MachineFolder {
public:
    explicit MachineFolder(fs::path root) : m_root(std::move(root)) {}

    [[nodiscard]] const fs::path& root() const { return m_root; }
    [[nodiscard]] fs::path entryFile() const { return m_root / "machine.json"; }
    /// What `danlu-cli devices --json` last printed there, as `plan --machine` takes it.
    [[nodiscard]] fs::path deviceReport() const { return m_root / "devices.json"; }
    [[nodiscard]] fs::path checkReport() const { return m_root / "selftest.json"; }
    [[nodiscard]] fs::path shutdownLock() const { return m_root / "shutdown.lock"; }

    /// Its id is the folder's name. Throws InputError if the file is damaged or of a newer release.
    [[nodiscard]] MachineEntry readEntry() const;
    void writeEntry(const MachineEntry& entry) const;
    /// A record that cannot be read asks for nothing.
    [[nodiscard]] ShutdownOrder readShutdown() const;
    void writeShutdown(const ShutdownOrder& order) const;
    void remove() const;

private:
    [[nodiscard]] fs::path shutdownFile() const { return m_root / "shutdown.json"; }

    fs::path m_root;
};

}  // namespace danlu
