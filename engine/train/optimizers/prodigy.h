#pragma once

#include "train/optimizers/update_rule.h"

namespace danlu {

/// Prodigy (Mishchenko and Defazio, 2023): AdamW whose rate is an estimate of the distance to the solution. It follows
/// prodigyopt with `use_bias_correction` and `safeguard_warmup`, which its makers advise for diffusion models.
std::unique_ptr<UpdateRule> makeProdigy(const OptimizerSettings& settings);

}  // namespace danlu
