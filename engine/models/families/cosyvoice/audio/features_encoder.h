#pragma once

#include "models/families/cosyvoice/flow/flow.h"
#include "models/shared/onnx.h"

namespace danlu::cosyvoice {

/// Shorter recordings hold too few frames for the speaker encoder's statistics.
inline constexpr double kShortestRecordingSeconds = 0.1;

/// Makes of a recording what the language model and the flow model train on. Safe to use from several threads.
class RecordingEncoder {
public:
    /// The paths of speech_tokenizer_vN.onnx and campplus.onnx, which are read at the first use.
    RecordingEncoder(const fs::path& speechTokenizer, const fs::path& speakerEncoder, FlowConfig flow);

    /// kSpeechTokens, kMel and kSpeakerVector, from a sound of any rate. Throws InputError.
    [[nodiscard]] TensorMap encode(const Sound& sound) const;
    /// Changes with either file and with the mel's settings.
    [[nodiscard]] std::string identity() const;

private:
    [[nodiscard]] Tensor speechTokens(const Tensor& samples) const;
    [[nodiscard]] Tensor speakerVector(const Tensor& samples) const;
    [[nodiscard]] Tensor mel(const Sound& sound) const;

    FlowConfig m_flow;
    OnnxNetwork m_speechTokenizer;
    OnnxNetwork m_speakerEncoder;
};

}  // namespace danlu::cosyvoice
