#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/message.h"

namespace danlu {

namespace fs = std::filesystem;

/// An errno value in words, as an argument for other messages.
Message systemReason(int errorNumber);

/// The whole file. Throws InputError if it cannot be read or is longer than `limitBytes`.
std::string readFile(const fs::path& file, std::int64_t limitBytes = std::int64_t{256} << 20);
/// Throws InputError if the file cannot be read or is not a JSON object.
Json readJsonFile(const fs::path& file);

/// Makes the folder and those above it. Throws InputError unless files can then be written in it.
void makeFolder(const fs::path& folder);
/// The same, and then closes the folder to other users (mode 0700), also if it was there before.
void makePrivateFolder(const fs::path& folder);

/// A file that appears under its name only when it is complete and on disk. Failures throw Error.
class AtomicFile {
public:
    explicit AtomicFile(fs::path file);
    /// Removes what was written, unless it was committed.
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    void append(std::string_view bytes);
    void writeAt(std::int64_t offset, std::string_view bytes);
    void commit();

private:
    fs::path m_file;
    fs::path m_partial;
    int m_descriptor = -1;
    std::int64_t m_size = 0;
};

void writeFileAtomically(const fs::path& file, std::string_view contents);

/// Renames a file or folder, and waits until the new name is on disk.
void renameDurably(const fs::path& from, const fs::path& to);

}  // namespace danlu
