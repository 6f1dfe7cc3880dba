#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "base/files.h"
#include "remote/wire/descriptor.h"

struct XXH3_state_s;

namespace danlu::remote {

/// What contentsChecksum gives, taken a piece at a time.
class Checksum {
public:
    Checksum();

    void add(std::string_view bytes);
    [[nodiscard]] std::string digits() const;

    static std::string of(std::string_view bytes);
    /// `read` hears of each piece, and may throw to give up. Throws InputError.
    static std::string ofFile(const fs::path& file, const std::function<void(std::int64_t bytes)>& read = {});
    /// Whether the text has a checksum's form, and so is safe as a file's name.
    static bool isOne(std::string_view text);

private:
    std::shared_ptr<XXH3_state_s> m_state;
};

/// -1 unless it is a regular file, or a link to one.
std::int64_t sizeOf(const fs::path& file);
/// When it was last written, in nanoseconds since 1970; 0 if it is absent.
std::int64_t modifiedAt(const fs::path& file);

/// Fewer bytes where the file ends sooner. Throws InputError.
std::string readSlice(const fs::path& file, std::int64_t offset, std::int64_t count);

// These throw Error.
[[noreturn]] void failWriting(const fs::path& file, int errorNumber);
/// Makes the file if it is absent.
Descriptor openForWriting(const fs::path& file);
void writeSlice(const Descriptor& opened, const fs::path& file, std::int64_t offset, std::string_view bytes);
/// Readers see the old contents or the new. It does not wait for the disk, so it suits what changes often.
void replaceQuickly(const fs::path& file, std::string_view contents);
/// Unlike makeFolder, it does not try writing there, which would add up over thousands of files.
void makeFolderFor(const fs::path& file);

/// The parsed file; null if it is absent or is no object.
Json readRecord(const fs::path& file);

}  // namespace danlu::remote
