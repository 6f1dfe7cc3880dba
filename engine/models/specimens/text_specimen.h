#pragma once

#include "models/specimens/specimen.h"
#include "models/text/causal_lm.h"

namespace danlu {

/// The outline with random weights, and a sample of that many tokens. Its preview reads most of the sample at once,
/// and the rest token by token through the cache.
Specimen textSpecimen(const CausalLm& outline, int tokens);

}  // namespace danlu
