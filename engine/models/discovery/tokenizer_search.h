#pragma once

#include "models/api/family.h"

namespace danlu {

/// The tokenizer that goes with `files`, as ModelFiles::tokenizers holds it; empty if there is
/// none. `repositories` are looked in last.
fs::path findTokenizer(const Need& need, const ModelFiles& files, const Family& family,
                       const std::vector<fs::path>& repositories);

}  // namespace danlu
