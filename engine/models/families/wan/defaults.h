#pragma once

#include "models/families/wan/variant.h"

namespace danlu::wan {

/// As Model::defaults.
Json jobDefaults(const Design& design, bool fullFinetune);

}  // namespace danlu::wan
