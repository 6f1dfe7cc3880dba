#pragma once

#include "drafting/whisper/checkpoint.h"
#include "nn/placement.h"

namespace danlu::whisper {

/// [bins, 3000] on the host, of at most 30 seconds at kWhisperRate.
Tensor windowMel(const Tensor& samples, std::int64_t bins);

/// The decoder's KV cache, with one tensor for each layer.
struct DecoderState {
    /// The keys and values of the sound: [B, 2, H, 1500, D].
    std::vector<Tensor> heard;
    /// Those of the `length` tokens so far, with room for more: [B, 2, H, mostTokens, D].
    std::vector<Tensor> written;
    std::int64_t length = 0;

    [[nodiscard]] std::int64_t rows() const { return heard.front().size(0); }
    /// The same for these rows alone, which must be in rising order.
    [[nodiscard]] DecoderState only(const std::vector<std::int64_t>& kept) const;
};

/// Whisper's encoder and decoder, whole on one device. It is only run, so it needs no units.
class Network {
public:
    /// The checkpoint must outlive it.
    Network(const Checkpoint& checkpoint, const Placement& placement);

    [[nodiscard]] const Checkpoint& checkpoint() const { return *m_checkpoint; }
    [[nodiscard]] at::Device device() const { return m_placement.device; }

    /// Takes [B, bins, 3000] on the host.
    [[nodiscard]] DecoderState encode(const Tensor& mel_BCT) const;
    /// Gives the fp32 logits [B, V] that follow the last token. Several tokens at once must be the state's first.
    Tensor decode(const Tensor& tokens_BN, DecoderState& state) const;
    /// The logits [heads, N, positions] with which the alignment heads attend to the sound of a state's only row.
    [[nodiscard]] Tensor alignmentScores(const Tokens& tokens, DecoderState state, std::int64_t positions) const;

private:
    /// A linear layer, a convolution or a norm.
    struct Affine {
        Tensor weight;
        Tensor bias;

        [[nodiscard]] Tensor project(const Tensor& x) const { return at::linear(x, weight, bias); }
        [[nodiscard]] Tensor normalise(const Tensor& x) const {
            return at::layer_norm(x, weight.sizes(), weight, bias);
        }
    };

    struct Layer {
        Affine selfNorm, selfQkv, selfOut;
        /// Only the decoder has these.
        Affine crossNorm, crossQuery, crossKv, crossOut;
        Affine feedNorm, feedIn, feedOut;

        [[nodiscard]] Tensor feedForward(const Tensor& x) const;
    };

    [[nodiscard]] Tensor load(const std::string& name) const;
    /// Several layers that read one input are joined into one product.
    [[nodiscard]] Affine loadAffine(const std::string& prefix, const std::vector<std::string>& names) const;
    [[nodiscard]] std::vector<Layer> loadLayers(const std::string& stack, std::int64_t count) const;
    /// `queries` receives each layer's queries of the sound.
    Tensor runDecoder(const Tensor& tokens_BN, DecoderState& state, std::vector<Tensor>& queries) const;

    const Checkpoint* m_checkpoint;
    Placement m_placement;
    Affine m_firstConvolution, m_secondConvolution, m_encoderNorm, m_decoderNorm;
    Tensor m_soundPositions, m_textPositions, m_embedding;
    std::vector<Layer> m_encoder, m_decoder;
};

}  // namespace danlu::whisper
