#pragma once

#include "nn/unit.h"

// The units that follow a transformer whose "prediction" is a flow velocity as patches.

namespace danlu {

/// Each sample's mean squared error against the "target". Under a sequence split, the part of it that lies in this
/// rank's tokens. It also reads what models/api/loss_inputs.h names.
Unit flowLoss();

/// The same, with each token weighted by its "importance", [B, N], which adds up to 1 for each sample.
Unit weightedFlowLoss();

/// "prediction" with as many tokens as the table "rotary" has.
Unit wholePrediction();

}  // namespace danlu
