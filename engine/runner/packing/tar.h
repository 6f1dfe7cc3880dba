#pragma once

#include <functional>
#include <span>

#include "protocol/portable_job.h"

namespace danlu {

/// Writes the files below one `folder` of an archive, which appears whole or not at all. It names no user. `progress`
/// is given the bytes written so far. Throws Error.
void writeTar(const fs::path& archive, const fs::path& folder, std::span<const PortableFile> files,
              const std::function<void(std::int64_t)>& progress);

}  // namespace danlu
