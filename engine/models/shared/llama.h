#pragma once

#include <optional>

#include "base/json.h"
#include "nn/placement.h"

// The decoder of Llama, Qwen2 and Qwen3, under the names of transformers' LlamaForCausalLM. All units can be
// differentiated.

namespace danlu {

/// What sets one `model_type` of transformers apart from Llama.
struct LlamaArchitecture {
    const char* modelType = "llama";
    /// For people.
    const char* title = "Llama";
    /// The projections of queries, keys and values have biases.
    bool hasQkvBias = false;
    /// Each head's query and key pass an RMS norm before RoPE.
    bool hasQkNorm = false;
    /// For a config that names none. With 0, the heads share out the model's width.
    std::int64_t defaultHeadWidth = 0;
};

inline constexpr LlamaArchitecture kLlama;
inline constexpr LlamaArchitecture kQwen2{.modelType = "qwen2", .title = "Qwen2", .hasQkvBias = true};
inline constexpr LlamaArchitecture kQwen3{
    .modelType = "qwen3", .title = "Qwen3", .hasQkNorm = true, .defaultHeadWidth = 128};
/// Of the `text_config` within Qwen3-VL's config. With text alone, its three axes of RoPE coincide.
inline constexpr LlamaArchitecture kQwen3Vl{
    .modelType = "qwen3_vl_text", .title = "Qwen3-VL", .hasQkNorm = true, .defaultHeadWidth = 128};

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
    /// Follows the prefix in the names of all weights but the output layer's.
    std::string trunk = "model.";
};

/// Whether a config.json is of a model that writes by itself, rather than of another model's text encoder.
bool namesCausalModel(const Json& config);

/// The embedding and the first so many layers. Reads "ids" [B, L], where padding may only follow the text, and returns
/// "hidden" [B, L, width].
Network llamaLayers(const LlamaConfig& config, std::int64_t layers);

/// As llamaLayers, but "hidden" is [B, L, states, width]. State k is the output of k layers, and 0 is the embedding.
/// None passes the final norm, as transformers' last one does. Layers after the deepest state are left out.
Network llamaHiddenStates(const LlamaConfig& config, const std::vector<std::int64_t>& states);

/// All layers, and the final norm on "hidden".
Network llamaDecoder(const LlamaConfig& config);

inline constexpr const char* kRopeTable = "rope_table";

/// llamaDecoder without the embedding, whose place another unit takes: that returns "hidden", and llamaRopeTable as
/// kRopeTable.
Network llamaBody(const LlamaConfig& config);
/// Cosines and sines, [2, L, 1, headWidth / 2], for the `length` positions from the inputs' "offset" on, or else from
/// 0.
Tensor llamaRopeTable(const LlamaConfig& config, const TensorMap& inputs, std::int64_t length, at::Device device);
/// The same for fp64 positions [L, 1], or [L, headWidth / 2] where each pair of channels has a position of its own.
Tensor llamaRopeTableAt(const LlamaConfig& config, const Tensor& positions);
/// Pairs each channel of the first half with its like in the second, and turns them by such a table.
Tensor rotateHalves(const Tensor& x_BLHD, const Tensor& table);

/// llamaDecoder and the output layer. Given "targets" [B, L] it returns what scoreTokens does, and otherwise "logits"
/// [B, L, vocabulary]; with a cache, only the last position's.
Network llamaWithOutput(const LlamaConfig& config);

/// To generate, give the network this as "cache" in every pass, and as "offset" the number of positions that it holds,
/// in a scalar on the host. The first pass takes any number of positions, and each later pass one.
Tensor llamaCache(const LlamaConfig& config, std::int64_t length, const Placement& placement);

}  // namespace danlu
