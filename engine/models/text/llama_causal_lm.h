#pragma once

#include "models/api/family.h"
#include "models/shared/llama.h"
#include "models/text/causal_lm.h"

// For families whose models are Llama's decoder with some LlamaArchitecture.

namespace danlu {

/// With empty files, an outline.
CausalLm llamaCausalLm(const LlamaConfig& config, ModelFiles files = {});

/// What PartKind::identify returns for the weights beside this config.json. Throws InputError.
PartIdentity llamaIdentity(const Json& config, const LlamaArchitecture& architecture);

}  // namespace danlu
