#pragma once

#include <set>

#include "job/job_folder.h"
#include "remote/server/store.h"
#include "remote/wire/frame.h"
#include "remote/wire/look.h"

namespace danlu::remote {

/// A job on the server's own machine. Its folder is an ordinary one, in which `inputs` is a link to a set of the store.
/// The functions take a request's header, and throw Error.
class HostedJob {
public:
    /// `machineFolder` holds all of this machine's jobs.
    HostedJob(fs::path machineFolder, const std::string& name);

    static std::vector<HostedJob> allIn(const fs::path& machineFolder);
    static Store storeIn(const fs::path& machineFolder) { return Store(machineFolder / "store"); }

    [[nodiscard]] const JobFolder& folder() const { return m_folder; }
    [[nodiscard]] bool isAlive() const;
    /// Throws unless the name stays in the job's folder.
    [[nodiscard]] fs::path pathOf(const fs::path& name) const;

    /// Takes over the checkpoints of a job that began elsewhere.
    void keepProgress(const Manifest& manifest) const;
    /// Asked twice with one id, it starts the engine once.
    void launch(const Json& request, const fs::path& engine) const;
    /// Passes on commands and stars, and tells how the job stands, with new events and new lines of its log.
    [[nodiscard]] Frame look(const Json& request) const;
    /// The files at or below `name`, with their sizes and checksums.
    [[nodiscard]] Json list(const fs::path& name) const;
    void remove() const;

private:
    [[nodiscard]] fs::path inputs() const { return m_folder.root() / "inputs"; }
    [[nodiscard]] std::string set() const;
    void release(const std::string& set) const;
    void storeSettings(const std::string& text) const;
    [[nodiscard]] std::vector<SavedCheckpoint> savedCheckpoints(const std::set<int>& stars, int fetchedStep) const;

    fs::path m_machineFolder;
    JobFolder m_folder;
};

}  // namespace danlu::remote
