#pragma once

#include "remote/wire/descriptor.h"
#include "remote/wire/manifest.h"

namespace danlu::remote {

/// The files that were sent to this machine. Each is kept once, under its checksum, and is never written to again. A
/// job's inputs are a set: a tree of hard links to those files, named by its manifest. So jobs share what they have in
/// common, and a changed dataset is a new set beside the one that a running job reads.
///
/// Several servers may use one store at once. Failures throw Error.
class Store {
public:
    explicit Store(fs::path root) : m_root(std::move(root)) {}

    /// For each entry whose contents are not here, its index and how much of it has arrived. Throws if there is no
    /// room for the rest.
    [[nodiscard]] Json missingOf(const Manifest& manifest) const;
    /// The piece that reaches `totalBytes` has the file checked.
    void put(const std::string& checksum, std::int64_t totalBytes, std::int64_t offset, std::string_view piece) const;

    [[nodiscard]] fs::path setFolder(const std::string& set) const;
    /// Whether the set is here with all of its files.
    [[nodiscard]] bool hasSet(const std::string& set) const;
    void keepSet(std::string_view manifestText) const;
    /// Puts the files into a folder, for a job to call its own.
    void handOver(const Manifest& manifest, const fs::path& folder) const;

    /// Keeps `collect` waiting, from before a set is checked until a job has a link to it.
    [[nodiscard]] Descriptor lock() const;
    /// Removes this set unless it is in use, and others that have lain unused for a week; then the files that are in
    /// no set any more. Hold the lock.
    void collect(const std::string& released, const std::vector<std::string>& inUse) const;

private:
    [[nodiscard]] fs::path fileOf(const std::string& checksum) const;
    [[nodiscard]] fs::path partOf(const std::string& checksum) const;
    void place(const ManifestEntry& entry, const fs::path& target) const;
    void dropUnlinked(const std::string& checksum) const;

    fs::path m_root;
};

}  // namespace danlu::remote
