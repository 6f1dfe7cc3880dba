#pragma once

#include "models/api/model_files.h"

namespace danlu {

/// Every known network in and below a folder, such as ComfyUI's or the hub cache. Of ComfyUI, it also follows
/// extra_model_paths.yaml. Reads only headers, and passes over what it does not know.
std::vector<Part> scanForParts(const fs::path& folder);

/// What to give as `model.path` for a backbone: the folder that it was released in, or else its file.
fs::path modelPathOf(const Part& backbone);

}  // namespace danlu
