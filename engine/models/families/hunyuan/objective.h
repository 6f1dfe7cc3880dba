#pragma once

#include "models/diffusion/flow_objective.h"
#include "models/families/hunyuan/dit.h"

namespace danlu::hunyuan {

FlowLayout flowLayout(const DitConfig& config);

}  // namespace danlu::hunyuan
