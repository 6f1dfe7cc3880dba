#pragma once

#include <QTemporaryDir>
#include <filesystem>
#include <string_view>

#include "base/files.h"

namespace danlu::test {

/// A folder that is removed with its contents when the test ends.
class Scratch {
public:
    [[nodiscard]] std::filesystem::path path() const { return m_folder.path().toStdString(); }
    std::filesystem::path operator/(const std::filesystem::path& name) const { return path() / name; }

    /// Writes a file, making the folders above it.
    std::filesystem::path write(const std::filesystem::path& name, std::string_view contents) {
        std::filesystem::path file = path() / name;
        makeFolder(file.parent_path());
        writeFileAtomically(file, contents);
        return file;
    }

private:
    QTemporaryDir m_folder;
};

}  // namespace danlu::test
