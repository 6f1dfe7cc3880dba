#pragma once

#include "weights/stored_weights.h"

namespace danlu {

/// The weights as their makers meant them: each that has a scale is multiplied by it, in fp32, any rotation is
/// undone, and the scales and markers are gone. Knows ComfyUI's conventions for fp8 and int8, and Tencent's separate
/// *_map.pt. A scale that fits no weight stays among the tensors, where the strict check finds it. Integers that the
/// file does not describe keep their type, since they may be rotated. Throws InputError if Tencent's map is missing.
std::shared_ptr<const TensorSource> withScalesApplied(std::shared_ptr<const StoredWeights> stored);

}  // namespace danlu
