#pragma once

#include <optional>

#include "base/json.h"
#include "nn/placement.h"

// The decoder of Llama and of Qwen2, under the names of transformers' LlamaForCausalLM. All units can be
// differentiated.

namespace danlu {

/// What sets one `model_type` of transformers apart from Llama.
struct LlamaArchitecture {
    const char* modelType = "llama";
    /// For people.
    const char* title = "Llama";
    /// The projections of queries, keys and values have biases.
    bool hasQkvBias = false;
};

inline constexpr LlamaArchitecture kLlama;
inline constexpr LlamaArchitecture kQwen2{.modelType = "qwen2", .title = "Qwen2", .hasQkvBias = true};

struct LlamaConfig {
    /// Llama 3.1 turns the slow channels of RoPE more slowly still.
    struct RotaryStretch {
        double factor = 1;
        /// In turns within the original context: below the first a channel is slowed fully, above the second not at
        /// all.
        double fewestTurns = 0;
        double mostTurns = 0;
        double originalContext = 0;
    };

    /// Takes transformers' config.json. Throws InputError, also if it is of another architecture.
    static LlamaConfig parse(const Json& config, const LlamaArchitecture& architecture = kLlama);

    std::int64_t vocabulary = 0;
    std::int64_t width = 0;
    std::int64_t layers = 0;
    std::int64_t heads = 0;
    /// Each serves a group of the heads.
    std::int64_t keyHeads = 0;
    std::int64_t headWidth = 0;
    std::int64_t feedForwardWidth = 0;
    double epsilon = 0;
    double rotaryBase = 0;
    std::optional<RotaryStretch> rotaryStretch = std::nullopt;
    LlamaArchitecture architecture;
    /// The output layer is the embedding.
    bool tied = false;
    /// Before every weight's name, where the decoder is part of a larger network.
    std::string prefix;
};

/// Whether a config.json is of a model that writes by itself, rather than of another model's text encoder.
bool namesCausalModel(const Json& config);

/// The embedding and the first so many layers. Reads "ids" [B, L], where padding may only follow the text, and returns
/// "hidden" [B, L, width].
Network llamaLayers(const LlamaConfig& config, std::int64_t layers);

/// All layers, and the final norm on "hidden".
Network llamaDecoder(const LlamaConfig& config);

inline constexpr const char* kRopeTable = "rope_table";

/// llamaDecoder without the embedding, whose place another unit takes: that returns "hidden", and llamaRopeTable as
/// kRopeTable.
Network llamaBody(const LlamaConfig& config);
/// Cosines and sines, [2, L, 1, headWidth / 2], for the `length` positions from the inputs' "offset" on, or else from
/// 0.
Tensor llamaRopeTable(const LlamaConfig& config, const TensorMap& inputs, std::int64_t length, at::Device device);

/// llamaDecoder and the output layer. Given "targets" [B, L] it returns what scoreTokens does, and otherwise "logits"
/// [B, L, vocabulary]; with a cache, only the last position's.
Network llamaWithOutput(const LlamaConfig& config);

/// To generate, give the network this as "cache" in every pass, and as "offset" the number of positions that it holds,
/// in a scalar on the host. The first pass takes any number of positions, and each later pass one.
Tensor llamaCache(const LlamaConfig& config, std::int64_t length, const Placement& placement);

}  // namespace danlu
