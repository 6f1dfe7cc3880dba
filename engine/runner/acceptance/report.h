#pragma once

#include "runner/acceptance/check.h"

namespace danlu::acceptance {

/// What a user can attach to a bug: the hardware, the libraries' versions and each check's result. It names no user,
/// host, folder or serial number.
class Report {
public:
    /// Throws InputError if the file exists and is anything but such a report.
    Report(fs::path file, const Testbed& testbed, std::size_t total);

    /// Writes the file anew each time, so that a run that is cut short leaves what it found.
    const Json& add(const Json& result);

    [[nodiscard]] const Json& json() const { return m_json; }

private:
    void write() const;

    fs::path m_file;
    Json m_json;
};

/// The same, with folders, addresses and this host's name taken out of every string.
Json withoutPrivateData(Json value);

}  // namespace danlu::acceptance
