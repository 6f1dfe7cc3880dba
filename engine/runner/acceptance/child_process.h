#pragma once

#include <chrono>
#include <optional>

#include "base/files.h"

namespace danlu::acceptance {

/// A danlu-cli that prints lines of JSON. It is killed when this goes, or when this process dies.
class ChildProcess {
public:
    /// Its caches are kept in `scratch`, apart from the user's.
    ChildProcess(const std::vector<std::string>& arguments, const fs::path& scratch);
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    /// The next object that it prints. Empty once it has ended, or if a signal interrupts the wait. Throws Error if
    /// none comes within the limit.
    std::optional<Json> next(std::chrono::seconds limit);

private:
    int m_id = 0;
    int m_output = -1;
    std::string m_unread;
};

}  // namespace danlu::acceptance
