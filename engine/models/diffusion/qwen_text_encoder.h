#pragma once

#include "models/api/family.h"
#include "models/diffusion/roles.h"
#include "models/shared/llama.h"

namespace danlu {

/// How a model gives its captions to Qwen3, or to the text half of Qwen3-VL.
struct QwenCaptions {
    std::string opening;
    std::string closing;
    /// Whether the opening's states are left out of the result.
    bool dropsOpening = false;
    /// Whether a caption that is cut off still ends with the closing.
    bool keepsClosing = false;
    /// The tokens of the result.
    std::int64_t limit = 0;
    /// As for llamaHiddenStates.
    std::vector<std::int64_t> states;
};

/// The files' "text_encoder", with this config, and their "tokenizer". Its results are "text", [L, states, width],
/// unpadded. Throws InputError.
std::unique_ptr<const TextEncoder> makeQwenTextEncoder(const Json& config, const ModelFiles& files,
                                                       QwenCaptions captions);

/// The config of Qwen3-4B, or of the text half of Qwen3-VL-4B.
Json qwen4bConfig(const LlamaArchitecture& architecture);
LlamaConfig parseQwenEncoder(const Json& config);

/// Recognises that one of the two, or a miniature of it, in the files of transformers, diffusers and ComfyUI.
PartKind qwenEncoderKind(const LlamaArchitecture& architecture);

}  // namespace danlu
