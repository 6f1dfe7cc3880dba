#pragma once

#include "base/files.h"

namespace danlu {

/// Follows links, since a hub cache consists of them, and leaves the copy writable. The first copy to a name stays.
void copyFile(const fs::path& from, const fs::path& to);

}  // namespace danlu
