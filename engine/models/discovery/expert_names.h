#pragma once

#include <optional>

#include "base/files.h"

namespace danlu {

/// What a file's name, or else its folder's, says about which of Wan 2.2's experts it is for. A name proves nothing,
/// but it can contradict.
struct ExpertName {
    /// Empty if neither name has the word "high" or "low".
    static std::optional<ExpertName> of(const fs::path& file);

    bool isHigh = false;
    /// False where the word could mean something else, as in "high_heels".
    bool isPlain = false;
    /// The same path with the other word, in the same case. It need not exist.
    fs::path twin;

    /// As Expert::name.
    [[nodiscard]] std::string expert() const { return isHigh ? "high_noise" : "low_noise"; }
};

}  // namespace danlu
