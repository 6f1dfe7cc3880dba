#pragma once

#include "models/families/wan/variant.h"

namespace danlu::wan {

/// As Model::defaults.
Json jobDefaults(const PipelineConfig& config, bool fullFinetune);

}  // namespace danlu::wan
