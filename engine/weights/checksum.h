#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace danlu {

/// XXH3-128 as 32 hexadecimal digits, the way `xxhsum -H2` prints it. It detects damage, not tampering.
std::string checksumOf(std::string_view bytes);
/// The same for a file of any size. Throws InputError if it cannot be read.
std::string checksumOfFile(const fs::path& file);

}  // namespace danlu
