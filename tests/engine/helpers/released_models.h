#pragma once

#include "base/files.h"

namespace danlu::test {

inline constexpr const char* kHubOutOfReach = "huggingface.co cannot be reached, or does not serve this model";

/// The folder of a small released model, which is downloaded once into ~/.cache/danlu/test-models. Empty if it is not
/// there and the hub does not list it, so that the tests also pass offline.
fs::path releasedModel(const std::string& name, const std::vector<std::string>& patterns);

}  // namespace danlu::test
