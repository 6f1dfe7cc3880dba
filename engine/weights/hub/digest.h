#pragma once

#include <functional>
#include <memory>

#include "base/files.h"

struct evp_md_ctx_st;

namespace danlu {

/// A file's checksum as the hubs state it: SHA-256, or with 40 digits Git's SHA-1.
class Digest {
public:
    /// Of the same kind as `expected`, for a file that will have so many bytes.
    Digest(std::string expected, std::int64_t bytes);

    void add(std::string_view bytes);
    /// Nothing can be added afterwards.
    [[nodiscard]] bool matches();

private:
    std::string m_expected;
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> m_state;
};

/// Reads the whole file. `progress` gets the bytes read so far.
bool hasDigest(
    const fs::path& file, const std::string& digest,
    const std::function<void(std::int64_t)>& progress = [](std::int64_t) {});

/// Notes that the file, as it is now, has this checksum.
void recordDigest(const fs::path& file, const std::string& digest);

/// Throws InputError if a file whose checksum was recorded no longer has it. It is read only if the file system says
/// that it has been written to since.
void requireRecordedDigest(const fs::path& file);

}  // namespace danlu
