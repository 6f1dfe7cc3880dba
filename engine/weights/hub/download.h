#pragma once

#include "weights/hub/blob_download.h"
#include "weights/hub/hub_files.h"

namespace danlu {

/// Brings files of one or more repositories into the hub cache, laid out as Hugging Face's own tools do it.
class Download {
public:
    struct Progress {
        /// With what was here before.
        std::int64_t doneBytes = 0;
        std::int64_t receivedBytes = 0;
    };

    /// Asks the hub what there is, and writes nothing. Without patterns, it takes a repository's configs, tokenizers
    /// and one form of its weights. Throws InputError if nothing matches or the choice is not clear.
    Download(Hub hub, const std::vector<HubFiles>& wanted);

    [[nodiscard]] std::vector<RemoteFile> files() const;
    [[nodiscard]] std::int64_t totalBytes() const;
    /// What is not in the cache yet.
    [[nodiscard]] std::int64_t missingBytes() const;
    // Of the first repository.
    [[nodiscard]] const std::string& licence() const { return m_repositories.front().remote.licence; }
    [[nodiscard]] fs::path folder() const { return m_repositories.front().snapshot(); }

    /// Throws InputError at once if the disk has no room. After any failure, the next run continues. Files that
    /// are here already are read, and fetched again if their checksum is wrong; it returns where the old ones were put.
    /// `report` is called from several threads, one at a time.
    std::vector<fs::path> run(  // NOLINT(modernize-use-nodiscard): its work is the download.
        const std::function<void(const Progress&)>& report = [](const Progress&) {}) const;

private:
    struct Repository {
        std::string name;
        RemoteRepository remote;

        [[nodiscard]] fs::path snapshot() const;
        [[nodiscard]] fs::path blob(const RemoteFile& file) const;
    };

    [[nodiscard]] std::vector<fs::path> fetch(const Repository& repository, const RemoteFile& file,
                                              const BlobProgress& progress) const;

    Hub m_hub;
    std::vector<Repository> m_repositories;
};

}  // namespace danlu
