#pragma once

#include "models/api/family.h"
#include "models/families/wan/variant.h"

// Wan 2.2's two experts have the same shapes, so only the names of their files can tell them apart.

namespace danlu::wan {

/// The component key that diffusers gives to the low-noise expert.
inline constexpr const char* kTransformer2 = "transformer_2";

std::vector<Expert> expertsOf(Experts experts);

ExpertRules expertRules();

/// Throws InputError if a transformer's file is named as the other expert's. musubi-tuner lists them in the other
/// order.
void requireFittingNames(const PipelineConfig& config, const ModelFiles& files);

}  // namespace danlu::wan
