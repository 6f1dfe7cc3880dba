#pragma once

#include <optional>
#include <string>

#include "job/job_folder.h"

// A job that trains elsewhere has an ordinary folder here, into which all that it saves is fetched. A record in that
// folder names its machine.

namespace danlu::remote {

struct JobRecord {
    /// RemoteMachine::id, and that machine's name when the job was given to it.
    std::string machine;
    std::string machineName;
    /// The name of the job's folder there. Each move makes a new one.
    std::string folder;

    bool operator==(const JobRecord&) const = default;
};

/// Nothing for a job of this computer. Throws InputError if the record is damaged or of a newer release.
std::optional<JobRecord> recordOf(const JobFolder& folder);

/// Gives a new job to a machine, or moves one there. Its next launch sends it, and it goes on from what is here by
/// then, so wait for `isSettled` unless its machine is gone. Throws Error, also while the job is being fetched.
void assignMachine(const JobFolder& folder, const std::string& machine, const std::string& machineName);
/// Makes it a job of this computer, on the same terms. This removes the record and all that was kept for the link.
void bringHome(const JobFolder& folder);

/// Whether nothing of the job runs there or waits to be sent, and all that it saved is here. It reads only this disk.
bool isSettled(const JobFolder& folder);

/// What the link keeps in a job's folder.
class LinkFiles {
public:
    explicit LinkFiles(const JobFolder& folder) : m_root(folder.root() / ".remote") {}

    [[nodiscard]] const fs::path& root() const { return m_root; }
    [[nodiscard]] fs::path record() const { return m_root / "machine.json"; }
    /// It is there from when a launch is asked for until the engine has been started, and holds that launch's id.
    [[nodiscard]] fs::path launchRequest() const { return m_root / "launch"; }
    /// It is there from when a pause is asked for until the job is settled or launched again.
    [[nodiscard]] fs::path pauseRequest() const { return m_root / "pause"; }
    /// It is there for as long as the other machine may have something that is not here.
    [[nodiscard]] fs::path unsettledMark() const { return m_root / "unsettled"; }
    [[nodiscard]] fs::path status() const { return m_root / "status.json"; }
    [[nodiscard]] fs::path journal() const { return m_root / "journal.json"; }
    [[nodiscard]] fs::path settingsLock() const { return m_root / "settings.lock"; }
    /// The edition of a release that the job began with, which it must get on any machine.
    [[nodiscard]] fs::path edition() const { return m_root / "edition.json"; }
    /// Holds the files that have not arrived whole.
    [[nodiscard]] fs::path parts() const { return m_root / "parts"; }

private:
    fs::path m_root;
};

/// Sixteen random hexadecimal digits.
std::string randomId();
/// Whether this can be the name of a job's folder there.
bool isJobName(std::string_view name);

}  // namespace danlu::remote
