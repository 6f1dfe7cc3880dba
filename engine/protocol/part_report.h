#pragma once

#include <optional>
#include <string>

#include "job/trainable_part.h"
#include "protocol/wire.h"

namespace danlu {

void mapFields(Wire& wire, TrainablePart& part);

/// What a run of release 0.1 with this `train.part` trained. Its events do not say, and it had only these two parts.
std::optional<TrainablePart> partOfReleasedRun(const std::string& name);

}  // namespace danlu
