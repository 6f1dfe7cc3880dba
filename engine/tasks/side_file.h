#pragma once

#include <functional>

#include "base/files.h"

namespace danlu {

/// A file that a task wants kept in the job's folder. The runner makes way for it, and enters it in the ledger.
struct SideFile {
    fs::path path;
    std::function<void(const fs::path& path)> write;
};

}  // namespace danlu
