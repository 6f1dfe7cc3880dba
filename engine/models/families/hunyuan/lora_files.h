#pragma once

#include "models/families/hunyuan/dit.h"

namespace danlu::hunyuan {

/// Model::adapterName: Tencent's name, under the prefix that ComfyUI and diffusers both take.
std::string adapterName(const std::string& module);

/// diffusers knows such a file only by a LoRA on img_attn_qkv. If there is none, this adds one without effect.
TensorMap withRecognisableLayer(const DitConfig& config, TensorMap adapters);

/// Gives the layers of a LoRA in diffusers' names those of adapterName. Separate LoRAs on the parts of a fused layer
/// become one, of the sum of their ranks unless they share A. What does not fit stays as it is, to be reported.
TensorMap fuseLayers(const DitConfig& config, TensorMap stored);

/// The reverse of withRecognisableLayer.
TensorMap withoutRecognisableLayer(TensorMap stored);

}  // namespace danlu::hunyuan
