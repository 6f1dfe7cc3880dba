#pragma once

#include <string>
#include <vector>

#include "app/history/file_lock.h"

namespace danlu {

/// A text that every process of Danlu's can read, until it is destroyed or its own process ends.
class Reservation {
public:
    /// `kind` names a folder in the data folder.
    Reservation(const char* kind, const std::string& text);
    ~Reservation();
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

    [[nodiscard]] static std::vector<std::string> all(const char* kind);

private:
    fs::path m_file;
    FileLock m_lock;
};

}  // namespace danlu
