#pragma once

#include "nn/quantisation/quantisation.h"

namespace danlu {

/// Values in fp8 (e4m3), and an fp32 scale for each row that makes the row's largest value fp8's largest.
const Quantisation& fp8Rows();

}  // namespace danlu
