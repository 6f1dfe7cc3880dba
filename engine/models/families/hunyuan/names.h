#pragma once

#include "weights/renaming.h"

// The networks use Tencent's names. These are the other layouts'.

namespace danlu::hunyuan {

const Renaming& diffusersTransformerNames();
const Renaming& comfyTransformerNames();

}  // namespace danlu::hunyuan
