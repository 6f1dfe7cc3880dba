#pragma once

#include <memory>

#include "adapters/adapter.h"

namespace danlu {

/// Beside LoRA's two roles, a DoRA's layer has one of these, with a number for each row of its matrix.
///
/// With PEFT's, which is trained, a row of V = W + scale * up * down is multiplied by magnitude / |V|.
inline constexpr const char* kDoraMagnitude = "lora_magnitude_vector";
/// With ComfyUI's, it is multiplied by dora_scale / |W|. The two differ once `up` is no longer zero.
inline constexpr const char* kDoraScale = "dora_scale";

/// All the endings under which files have either.
const std::vector<std::string>& magnitudeEndings();

/// DoRA (Liu et al., 2024), as PEFT trains it: no gradient passes through the norms.
std::shared_ptr<const Adapter> makeDora(const AdapterSettings& settings, double strength);

}  // namespace danlu
