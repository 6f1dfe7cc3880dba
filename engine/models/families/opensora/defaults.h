#pragma once

#include "models/families/opensora/dit.h"

namespace danlu::opensora {

bool isMiniature(const DitConfig& config);

/// The config.json of T5 v1.1 XXL.
Json releasedTextEncoder();

/// As Model::defaults.
Json jobDefaults(const DitConfig& config, bool fullFinetune);

}  // namespace danlu::opensora
