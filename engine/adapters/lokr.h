#pragma once

#include <memory>

#include "adapters/adapter.h"

namespace danlu {

/// LoKr's roles, under the names that LyCORIS, PEFT and ComfyUI share. A layer's matrix becomes
/// W + scale * kron(mix, block), where the block is either whole or up * down.
inline constexpr const char* kLokrMix = "lokr_w1";
inline constexpr const char* kLokrBlock = "lokr_w2";
inline constexpr const char* kLokrUp = "lokr_w2_a";
inline constexpr const char* kLokrDown = "lokr_w2_b";

/// LoKr (Yeh et al., 2023), with the shapes that PEFT gives it and the first values that LyCORIS does.
std::shared_ptr<const Adapter> makeLokr(const AdapterSettings& settings, double strength);

}  // namespace danlu
