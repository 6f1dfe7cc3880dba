#pragma once

#include <set>

#include "base/files.h"
#include "support/local_hub.h"

namespace danlu::test {

/// A hub on the loopback interface with the starter's networks at the paths of ComfyUI's repository for Wan 2.2, among
/// files that a download should leave alone. Like the real hub, it redirects that repository's name to another.
class ComfyEdition {
public:
    /// Danlu knows the released networks' sizes but not a miniature's, so their configs are put into `hubCache`.
    /// `without` is a file that the hub lacks, from split_files/ on.
    explicit ComfyEdition(const fs::path& hubCache, const std::string& without = {});

    [[nodiscard]] std::string address() const { return m_redirector.address(); }
    /// The stems of the files that were asked for since the last call.
    std::set<std::string> takeFetched();

private:
    LocalHub m_hub;
    LocalServer m_redirector;
};

}  // namespace danlu::test
