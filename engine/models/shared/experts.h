#pragma once

#include "models/api/model.h"

namespace danlu {

/// One network of a copy of `network` for each expert, whose units and weights bear that expert's prefix.
Network networkOfExperts(const Network& network, std::span<const Expert> experts);

}  // namespace danlu
