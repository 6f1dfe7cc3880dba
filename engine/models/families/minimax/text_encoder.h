#pragma once

#include "models/api/family.h"
#include "models/diffusion/roles.h"
#include "models/shared/vision/qwen3_vl_tower.h"

// MiniMax-H3 reads a bare caption through the first 50 layers of Qwen3-VL-32B. A start image goes before the caption,
// behind the label "<Picture 1>: ".

namespace danlu::minimax {

/// Beside the caption's "text", the states of that label and of the picture. All are [tokens, width].
inline constexpr const char* kStartLabel = "start_label";
inline constexpr const char* kStartSeen = "start_seen";

struct EncoderConfig {
    /// Takes transformers' config.json, or {} for the released model's. Throws InputError.
    static EncoderConfig parse(const Json& config);

    LlamaConfig decoder;
    QwenTowerConfig tower;
    Shape rotaryAxes;
    /// Of the decoder's, those that are run.
    std::int64_t layers = 0;

    /// Declares the tower and those layers.
    [[nodiscard]] Network network() const;
};

/// Recognises it, whole or cut off after those layers, in the files of transformers and ComfyUI.
PartKind textEncoderKind();

/// The files' "text_encoder" and "tokenizer". Throws InputError.
std::unique_ptr<const TextEncoder> makeTextEncoder(const EncoderConfig& config, const ModelFiles& files);

}  // namespace danlu::minimax
