#pragma once

#include <functional>

#include "nn/unit.h"

namespace danlu {

/// The network's flow velocity for the latents at a timestep between 0 and 1000.
using Velocity = std::function<Tensor(const Tensor& latents, double timestep)>;

/// Second-order UniPC over shifted flow sigmas: from noise to clean latents, in fp32 on the noise's device.
Tensor sampleUniPc(const Velocity& velocity, const Tensor& noise, int steps, double shift);

/// The same by Euler steps, over sigmas that are evenly spaced from 1 before they are shifted.
Tensor sampleEuler(const Velocity& velocity, const Tensor& noise, int steps, double shift);

}  // namespace danlu
