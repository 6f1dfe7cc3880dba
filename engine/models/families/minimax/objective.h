#pragma once

#include "models/diffusion/roles.h"
#include "models/families/minimax/dit.h"

namespace danlu::minimax {

/// Flow matching on picture and sound together. The network answers with clean - noise for both. A sample's loss is the
/// picture's mean squared error plus the sound's, under the guidance loss if its example asks for that.
std::unique_ptr<const Objective> makeObjective(const DitConfig& config);

}  // namespace danlu::minimax
