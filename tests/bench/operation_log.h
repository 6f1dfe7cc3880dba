#pragma once

#include <functional>

#include "base/json.h"

namespace danlu {

/// Runs `work`, and describes each LibTorch operation that it causes on this thread, as operations.py does for Python:
/// below autograd, and without those that a kernel calls itself.
Json logOperations(const std::function<void()>& work);

}  // namespace danlu
