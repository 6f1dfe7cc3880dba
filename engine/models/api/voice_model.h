#pragma once

#include "dataset/sound/sound.h"
#include "models/api/sequence_model.h"

namespace danlu {

/// The keys of [preview] that decide how speech is sampled.
struct SpeechSampling {
    /// All that will be said, for previewLoad to find the longest.
    std::vector<std::string> prompts;
    int steps = 0;
    double guidance = 0;
    std::uint64_t seed = 0;
    /// The most speech tokens to generate; 0 leaves it to the model.
    int maxTokens = 0;
    /// A recording to carry on from, or empty.
    fs::path reference;
};

/// Of an encoded recording: the speaker encoder's vector. In an Example it is the mean over that speaker's recordings.
inline constexpr const char* kSpeakerVector = "speaker";

/// One speaker as the model is told of them.
struct Voice {
    /// As under kSpeakerVector.
    Tensor vector;
    /// An encoded recording to carry on from, and what is said in it. Either may be empty.
    TensorMap reference;
    std::string transcript;
    /// Whoever has an export can play its references, so it holds only one that the user chose.
    bool exportsReference = false;
};

/// A model that speaks. Of its networks, the one that `train.part` names is trainable(), and the others stay frozen.
class VoiceModel : public SequenceModel {
public:
    [[nodiscard]] Medium medium() const final { return Medium::Voice; }
    [[nodiscard]] TypedModel typed() const final { return this; }

    /// Changes whenever encodeRecording's results would.
    [[nodiscard]] virtual std::string recordingIdentity() const = 0;
    /// An Example's media, from a sound of any rate. Works on the host. Throws InputError.
    [[nodiscard]] virtual TensorMap encodeRecording(const Sound& sound) const = 0;
    /// An Example's text, on the host. It is cheap, and not cached.
    [[nodiscard]] virtual TensorMap encodeTranscript(const std::string& transcript) const = 0;

    /// Those that the model's folder registers, by name.
    [[nodiscard]] virtual std::map<std::string, Voice> voices() const = 0;
    /// The whole chain. A frozen network that finds no room on the device runs on the CPU.
    [[nodiscard]] virtual Sound speak(const RunNetwork& run, const std::string& text, const Voice& voice,
                                      const SpeechSampling& settings, const Placement& placement) const = 0;
    [[nodiscard]] virtual PreviewLoad previewLoad(const SpeechSampling& settings, const Placement& placement) const = 0;

    /// A complete model folder. `weights` gives each of trainable()'s by name, with any LoRA merged.
    virtual void writeFolder(const fs::path& folder, const std::function<Tensor(const std::string&)>& weights,
                             const std::map<std::string, Voice>& newVoices) const = 0;
};

}  // namespace danlu
