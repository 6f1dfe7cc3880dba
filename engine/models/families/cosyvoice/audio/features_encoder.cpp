#include "models/families/cosyvoice/audio/features_encoder.h"

#include "base/error.h"
#include "models/api/voice_model.h"
#include "weights/checksum.h"

namespace danlu::cosyvoice {

RecordingEncoder::RecordingEncoder(const fs::path& speechTokenizer, const fs::path& speakerEncoder, FlowConfig flow)
    : m_flow(std::move(flow)),
      m_speechTokenizer(speechTokenizer,
                        m_flow.dit ? "speech_tokenizer_v3.onnx"
                                   : (m_flow.causal ? "speech_tokenizer_v2.onnx" : "speech_tokenizer_v1.onnx"),
                        {{at::kFloat, {1, kWhisperBins, -1}}, {at::kInt, {1}}}),
      m_speakerEncoder(speakerEncoder, "campplus.onnx", {{at::kFloat, {1, -1, kFbankBins}}}) {}

TensorMap RecordingEncoder::encode(const Sound& sound) const {
    if (sound.samples.empty() || sound.seconds() < kShortestRecordingSeconds ||
        sound.seconds() > kLongestRecordingSeconds) {
        throw InputError("recording.unusable_length",
                         {{"seconds", sound.samples.empty() ? 0 : std::round(sound.seconds() * 100) / 100},
                          {"shortest", kShortestRecordingSeconds},
                          {"longest", static_cast<int>(kLongestRecordingSeconds)}});
    }
    const Tensor heard = resample(sound, kListeningRate);
    return {{kSpeechTokens, speechTokens(heard)}, {kMel, mel(sound)}, {kSpeakerVector, speakerVector(heard)}};
}

std::string RecordingEncoder::identity() const {
    constexpr int kVersion = 2;
    const MelConfig& config = m_flow.mel;
    return checksumOf(
        Json::array({kVersion, m_speechTokenizer.fingerprint(), m_speakerEncoder.fingerprint(), m_flow.causal,
                     config.rate, config.fftSize, config.window, config.hop, config.bins, config.highestFrequency})
            .dump());
}

Tensor RecordingEncoder::speechTokens(const Tensor& samples) const {
    const Tensor features = whisperLogMel(samples, kWhisperBins);
    const Tensor tokens = m_speechTokenizer.run({features.unsqueeze(0), at::full({1}, features.size(1), at::kInt)});
    // The versions' tokenizers take the same inputs, and differ in their rates and their codes.
    const double expected = static_cast<double>(samples.numel() * m_flow.tokenRate) / kListeningRate;
    m_speechTokenizer.expect(tokens.scalar_type() == at::kLong && tokens.numel() > 0 &&
                             std::abs(static_cast<double>(tokens.numel()) - expected) <= 2 &&
                             tokens.min().item<std::int64_t>() >= 0 &&
                             tokens.max().item<std::int64_t>() < m_flow.vocabulary);
    return tokens;
}

Tensor RecordingEncoder::speakerVector(const Tensor& samples) const {
    const Tensor vector = m_speakerEncoder.run({kaldiFbank(samples).unsqueeze(0)});
    m_speakerEncoder.expect(vector.scalar_type() == at::kFloat && vector.numel() == m_flow.speakerWidth);
    return vector;
}

Tensor RecordingEncoder::mel(const Sound& sound) const {
    Tensor samples = resample(sound, m_flow.mel.rate);
    // Resampling a loud recording overshoots.
    samples /= samples.abs().max().clamp_min(1);
    if (m_flow.causal) {
        const std::int64_t perToken = kFramesPerToken * m_flow.mel.hop;
        samples = at::constant_pad_nd(samples, {0, (perToken - samples.numel() % perToken) % perToken});
    }
    return melSpectrogram(samples, m_flow.mel);
}

}  // namespace danlu::cosyvoice
