#pragma once

#include "models/api/voice_model.h"
#include "prepare/samples.h"

namespace danlu {

using Voices = std::map<std::string, Voice>;

/// Gives every encoded sample the mean of the vectors of its speaker's recordings.
void averageSpeakerVectors(SampleSet& samples);
/// The speakers of samples that have been through averageSpeakerVectors.
Voices voicesOf(const SampleSet& samples);

/// Whoever has the most recordings.
std::string mainSpeaker(const SampleSet& samples);
/// One of a length that suits a reference; null if the speaker has none.
const Sample* typicalRecording(const SampleSet& samples, const std::string& speaker);

void saveVoices(const fs::path& file, const Voices& voices);
/// Throws InputError.
Voices loadVoices(const fs::path& file);

/// What `preview.reference`, `preview.reference_text` and `preview.speaker` say. Each may be empty.
struct VoiceChoice {
    fs::path reference;
    std::string referenceText;
    std::string speaker;
};

/// Who speaks: the reference recording, else the named speaker, else the only or first one. The
/// job's voices go before the model's. Throws InputError.
Voice chooseVoice(const VoiceChoice& choice, const VoiceModel& model, const Voices& trained);

}  // namespace danlu
