#pragma once

#include "models/families/opensora/dit.h"

namespace danlu::opensora {

/// What the network and iddpmLoss read. Held frames get the noise of timestep 0. All may be on the host.
TensorMap iddpmInputs(const Tensor& clean_BCTHW, const Tensor& noise_BCTHW, const std::vector<Condition>& conditions,
                      const Placement& placement);

/// The noise's squared error, plus the variational bound in bits, which trains only the variance. Held frames count for
/// nothing.
Unit iddpmLoss();

}  // namespace danlu::opensora
