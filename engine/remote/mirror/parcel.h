#pragma once

#include <optional>

#include "base/error.h"
#include "remote/mirror/link_status.h"
#include "remote/wire/client.h"
#include "remote/wire/file_bytes.h"
#include "remote/wire/manifest.h"

namespace danlu::remote {

/// What the other machine offers or sends cannot be taken. It may only have changed there in the meantime.
class Refused : public Error {
public:
    using Error::Error;
};

/// A job's folder there, as far as it is read. The functions throw Interrupted or Refused.
class FarFolder {
public:
    FarFolder(Client& client, std::string job, std::stop_token stop)
        : m_client(&client), m_job(std::move(job)), m_stop(std::move(stop)) {}

    /// The files at or below `name`. Below it, every name is plain.
    Manifest list(const fs::path& name);
    /// As much from `offset` on as takes about two seconds, so that other news is not held up.
    std::string read(const ManifestEntry& file, std::int64_t offset);

private:
    Frame call(Json request, const fs::path& name);

    Client* m_client;
    std::string m_job;
    std::stop_token m_stop;
    std::int64_t m_sliceBytes = 512 << 10;
};

/// Files that are fetched together. Each grows in `parts` under its checksum, so a later parcel goes on where an
/// earlier one was cut off, and none gets a name in the job's folder before all have been checked.
class Parcel {
public:
    Parcel(Manifest files, fs::path parts);

    [[nodiscard]] const Manifest& files() const { return m_files; }
    [[nodiscard]] TransferProgress progress() const;
    [[nodiscard]] fs::path partOf(const ManifestEntry& file) const { return m_parts / file.checksum; }

    /// Fetches one slice. Returns whether all is here. Throws Interrupted, Refused, or Error for this computer's disk.
    bool advance(FarFolder& far);
    /// Moves the files into `folder`, under their names relative to `top`. Throws Error.
    void moveInto(const fs::path& folder, const fs::path& top) const;
    void discard() const;

private:
    Manifest m_files;
    fs::path m_parts;
    std::size_t m_current = 0;
    /// Of the current file's first `m_checkedBytes`.
    Checksum m_checksum;
    std::int64_t m_checkedBytes = 0;
};

/// Throws Error unless the folder's disk can take that much and still has room for the user's other work.
void requireRoom(const fs::path& folder, std::int64_t bytes);

}  // namespace danlu::remote
