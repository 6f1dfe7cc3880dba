#pragma once

#include "nn/quantisation/quantisation.h"

namespace danlu {

/// Values in int8 and an fp32 scale for each row, after the rotation of weights/convrot.h: what ComfyUI's files hold.
/// It has a form for each size of group.
const Quantisation& int8Rows();

}  // namespace danlu
