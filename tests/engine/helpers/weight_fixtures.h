#pragma once

// QCOMPARE asks whether a Json converts to qfloat16, which must then be a complete type.
#include <QFloat16>

#include "base/files.h"
#include "nn/unit.h"

namespace danlu::test {

/// A safetensors file with the header for `shapes`, which is a list as in tests/golden/shapes. Its data are a hole that
/// takes no room on the disk.
fs::path writeSparseFile(const fs::path& file, const Json& shapes, const std::string& prefix = {});

/// Makes the folders above it. Its extension decides the format; a pickle nests the tensors under `wrapper`, if any.
fs::path saveWeights(const fs::path& file, const TensorMap& tensors, const std::string& wrapper = {});

/// What danlu-cli prints for these words and --json.
Json askCommandLine(const std::vector<std::string>& words);

}  // namespace danlu::test
