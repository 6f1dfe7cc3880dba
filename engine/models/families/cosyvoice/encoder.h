#pragma once

#include "base/json.h"
#include "nn/placement.h"

// ESPnet's transformer with relative positions, of which CosyVoice makes its first language model and the encoders of
// its flow models. Each unit replaces one activation, `stream` [B, L, width], in which padding may only follow the
// tokens. Dropout applies where the inputs hold its keys (nn/dropout.h), whose extent must cover L and
// feedForwardWidth.

namespace danlu::cosyvoice {

struct EncoderConfig {
    /// Takes the arguments of a ConformerEncoder, UpsampleConformerEncoder or TransformerEncoder, with its "_class".
    /// Throws InputError.
    static EncoderConfig parse(const Json& config);

    std::int64_t inputWidth = 0;
    std::int64_t width = 0;
    std::int64_t heads = 0;
    std::int64_t feedForwardWidth = 0;
    std::int64_t layers = 0;
    /// SiLU and the norms "norm_mha" and "norm_ff", rather than ReLU, "norm1" and "norm2".
    bool conformer = true;
    /// The embedding ends in a ReLU.
    bool rectifiesInput = false;
    /// `static_chunk_size`. At 1 the blocks are causal by themselves; any other is for the caller to put in `reach`.
    std::int64_t chunk = 0;
    double dropout = 0;
    double positionDropout = 0;
    double attentionDropout = 0;
};

/// `module` is like "encoder.embed". Reads `stream` with inputWidth channels.
Unit encoderEmbedding(const EncoderConfig& config, const std::string& module, const std::string& stream);

/// `module` is like "encoder.encoders". `reach`, unless empty, names integers [B, L] or [B, 1], all at least 1: a token
/// attends to that many tokens from the start. That expresses both padding and chunks.
Network encoderBlocks(const EncoderConfig& config, const std::string& module, std::int64_t count,
                      const std::string& stream, const std::string& reach = {});

/// `module` is like "encoder.after_norm".
Unit encoderNorm(const EncoderConfig& config, const std::string& module, const std::string& stream);

/// All three, for `module` like "encoder".
Network encoder(const EncoderConfig& config, const std::string& module, const std::string& stream,
                const std::string& reach = {});

/// What the blocks of a causal encoder() remember before the first token of one sample. Given these as inputs, they
/// return them under the same names with the tokens of that pass added.
TensorMap emptyEncoderCache(const EncoderConfig& config, const std::string& module, const Placement& placement);

/// The names in emptyEncoderCache.
std::vector<std::string> encoderCacheNames(const EncoderConfig& config, const std::string& module);

}  // namespace danlu::cosyvoice
