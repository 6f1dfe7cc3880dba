#include "drafting/whisper/network.h"

#include <cmath>

#include "models/shared/mel.h"
#include "nn/attention/kernels.h"

namespace danlu::whisper {
namespace {

/// From [B, N, parts * H * D] to [B, parts, H, N, D].
Tensor inHeads(const Tensor& x, std::int64_t parts, std::int64_t heads) {
    return x.unflatten(-1, {parts, heads, -1}).permute({0, 2, 3, 1, 4});
}

/// Gives [B, N, H * D].
Tensor attendTo(const Tensor& query_BHND, const Tensor& keyValues_B2HKD, bool causal = false) {
    const AttentionInputs inputs{query_BHND, keyValues_B2HKD.select(1, 0), keyValues_B2HKD.select(1, 1), {}, causal};
    return attentionForward(inputs).front().transpose(1, 2).flatten(2);
}

}  // namespace

Tensor windowMel(const Tensor& samples, std::int64_t bins) {
    return whisperLogMel(at::constant_pad_nd(samples, {0, kWindowSeconds * kWhisperRate - samples.size(0)}), bins);
}

DecoderState DecoderState::only(const std::vector<std::int64_t>& kept) const {
    const bool areAdjacent = kept.back() - kept.front() + 1 == std::ssize(kept);
    const Tensor indices = areAdjacent ? Tensor() : upload(at::tensor(kept), heard.front().device());
    const auto pick = [&](const Tensor& all) {
        return areAdjacent ? all.narrow(0, kept.front(), std::ssize(kept)) : all.index_select(0, indices);
    };
    DecoderState picked{.length = length};
    for (const Tensor& layer : heard) picked.heard.push_back(pick(layer));
    for (const Tensor& layer : written) picked.written.push_back(pick(layer));
    return picked;
}

Network::Network(const Checkpoint& checkpoint, const Placement& placement)
    : m_checkpoint(&checkpoint),
      m_placement(placement),
      m_firstConvolution(loadAffine("model.encoder.", {"conv1"})),
      m_secondConvolution(loadAffine("model.encoder.", {"conv2"})),
      m_encoderNorm(loadAffine("model.encoder.", {"layer_norm"})),
      m_decoderNorm(loadAffine("model.decoder.", {"layer_norm"})),
      m_soundPositions(load("model.encoder.embed_positions.weight")),
      m_textPositions(load("model.decoder.embed_positions.weight")),
      m_embedding(load("model.decoder.embed_tokens.weight")),
      m_encoder(loadLayers("encoder", checkpoint.config.encoder.layers)),
      m_decoder(loadLayers("decoder", checkpoint.config.decoder.layers)) {}

Tensor Network::load(const std::string& name) const {
    return m_checkpoint->weights->tensor(name).to(m_placement.device, m_placement.type);
}

Network::Affine Network::loadAffine(const std::string& prefix, const std::vector<std::string>& names) const {
    std::vector<Tensor> weights;
    std::vector<Tensor> biases;
    for (const std::string& name : names) {
        const Tensor& weight = weights.emplace_back(load(prefix + name + ".weight"));
        biases.push_back(name == "k_proj" ? weight.new_zeros({weight.size(0)}) : load(prefix + name + ".bias"));
    }
    return names.size() == 1 ? Affine{weights.front(), biases.front()} : Affine{at::cat(weights), at::cat(biases)};
}

std::vector<Network::Layer> Network::loadLayers(const std::string& stack, std::int64_t count) const {
    std::vector<Layer> layers;
    for (std::int64_t index = 0; index < count; ++index) {
        const std::string prefix = "model." + stack + ".layers." + std::to_string(index) + ".";
        Layer& layer =
            layers.emplace_back(Layer{.selfNorm = loadAffine(prefix, {"self_attn_layer_norm"}),
                                      .selfQkv = loadAffine(prefix + "self_attn.", {"q_proj", "k_proj", "v_proj"}),
                                      .selfOut = loadAffine(prefix, {"self_attn.out_proj"}),
                                      .feedNorm = loadAffine(prefix, {"final_layer_norm"}),
                                      .feedIn = loadAffine(prefix, {"fc1"}),
                                      .feedOut = loadAffine(prefix, {"fc2"})});
        if (stack != "decoder") continue;
        layer.crossNorm = loadAffine(prefix, {"encoder_attn_layer_norm"});
        layer.crossQuery = loadAffine(prefix, {"encoder_attn.q_proj"});
        layer.crossKv = loadAffine(prefix + "encoder_attn.", {"k_proj", "v_proj"});
        layer.crossOut = loadAffine(prefix, {"encoder_attn.out_proj"});
    }
    return layers;
}

Tensor Network::Layer::feedForward(const Tensor& x) const {
    Tensor hidden = feedIn.project(feedNorm.normalise(x));
    return feedOut.project(at::gelu_(hidden));
}

DecoderState Network::encode(const Tensor& mel_BCT) const {
    const Config& config = m_checkpoint->config;
    Tensor x = upload(mel_BCT, device()).to(m_placement.type);
    x = at::gelu(at::conv1d(x, m_firstConvolution.weight, m_firstConvolution.bias, /*stride=*/1, /*padding=*/1));
    x = at::gelu(at::conv1d(x, m_secondConvolution.weight, m_secondConvolution.bias, /*stride=*/2, /*padding=*/1));
    x = x.transpose(1, 2).contiguous().add_(m_soundPositions);
    for (const Layer& layer : m_encoder) {
        const Tensor qkv = inHeads(layer.selfQkv.project(layer.selfNorm.normalise(x)), 3, config.encoder.heads);
        x.add_(layer.selfOut.project(attendTo(qkv.select(1, 0), qkv.narrow(1, 1, 2))));
        x.add_(layer.feedForward(x));
    }
    x = m_encoderNorm.normalise(x);

    DecoderState state;
    for (const Layer& layer : m_decoder)
        state.heard.push_back(inHeads(layer.crossKv.project(x), 2, config.decoder.heads).contiguous());
    return state;
}

Tensor Network::runDecoder(const Tensor& tokens_BN, DecoderState& state, std::vector<Tensor>& queries) const {
    const Config& config = m_checkpoint->config;
    const std::int64_t heads = config.decoder.heads;
    const std::int64_t count = tokens_BN.size(1);
    TORCH_CHECK(count == 1 || state.length == 0, "Several tokens at once must be the first");
    while (state.written.size() < m_decoder.size()) {
        state.written.push_back(
            m_embedding.new_empty({state.rows(), 2, heads, config.mostTokens, config.width / heads}));
    }
    Tensor x = at::embedding(m_embedding, tokens_BN).add_(m_textPositions.narrow(0, state.length, count));
    for (std::size_t index = 0; index < m_decoder.size(); ++index) {
        const Layer& layer = m_decoder[index];
        const Tensor& written = state.written[index];
        const Tensor qkv = inHeads(layer.selfQkv.project(layer.selfNorm.normalise(x)), 3, heads);
        written.narrow(3, state.length, count).copy_(qkv.narrow(1, 1, 2));
        x.add_(
            layer.selfOut.project(attendTo(qkv.select(1, 0), written.narrow(3, 0, state.length + count), count > 1)));
        queries.push_back(inHeads(layer.crossQuery.project(layer.crossNorm.normalise(x)), 1, heads).select(1, 0));
        x.add_(layer.crossOut.project(attendTo(queries.back(), state.heard[index])));
        x.add_(layer.feedForward(x));
    }
    state.length += count;
    return x;
}

Tensor Network::decode(const Tensor& tokens_BN, DecoderState& state) const {
    std::vector<Tensor> queries;
    const Tensor last = m_decoderNorm.normalise(runDecoder(tokens_BN, state, queries).select(1, -1));
    return at::linear(last, m_embedding).to(at::kFloat);
}

Tensor Network::alignmentScores(const Tokens& tokens, DecoderState state, std::int64_t positions) const {
    std::vector<Tensor> queries;
    runDecoder(upload(at::tensor(tokens).unsqueeze(0), device()), state, queries);
    std::vector<Tensor> scores;
    for (std::size_t index = 0; index < m_decoder.size(); ++index) {
        for (const std::int64_t head : m_checkpoint->config.alignmentHeads[index]) {
            const Tensor keys = state.heard[index][0][0][head].narrow(0, 0, positions).to(at::kFloat);
            scores.push_back(at::linear(queries[index][0][head].to(at::kFloat), keys) / std::sqrt(keys.size(1)));
        }
    }
    return at::stack(scores);
}

}  // namespace danlu::whisper
