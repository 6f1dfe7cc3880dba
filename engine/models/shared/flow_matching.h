#pragma once

#include "nn/unit.h"

// The units that follow a transformer whose "prediction" is a flow velocity as patches.

namespace danlu {

/// Each sample's mean squared error against the "target". Under a sequence split, the part of it that lies in this
/// rank's tokens.
Unit flowLoss();

/// "prediction" with as many tokens as the table "rotary" has.
Unit wholePrediction();

}  // namespace danlu
