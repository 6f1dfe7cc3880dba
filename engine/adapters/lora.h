#pragma once

#include <memory>

#include "adapters/adapter.h"

namespace danlu {

/// LoRA's two roles, under PEFT's names. A layer's matrix becomes W + scale * up * down.
inline constexpr const char* kLoraDown = "lora_A.weight";
inline constexpr const char* kLoraUp = "lora_B.weight";

std::shared_ptr<const Adapter> makeLora(double scale);

/// A file's LoRA on some of the outputs of a layer that the network has as one.
struct LoraPiece {
    /// As the file names it.
    std::string module;
    std::int64_t firstRow = 0;
};

/// Replaces the pieces in `stored` by one LoRA for `module`, which has this many outputs. Its rank is the sum of
/// theirs, except that neighbours with the same `down` share it.
void joinLoraPieces(TensorMap& stored, std::span<const LoraPiece> pieces, const std::string& module,
                    std::int64_t outputs);

}  // namespace danlu
