#pragma once

#include "models/api/voice_model.h"
#include "prepare/samples.h"

namespace danlu {

using Voices = std::map<std::string, Voice>;

/// In a job's folder.
inline constexpr const char* kVoicesFile = "voices.safetensors";

/// The speakers of encoded samples, each with the mean of their vectors. Also gives every sample its speaker's vector.
Voices gatherVoices(SampleSet& samples);

/// Gives the recording that `export.reference` names, if it names one, to its speaker for the export. Of a recording
/// that was split, it takes one part. Throws InputError.
void addExportReference(Voices& voices, const Job& job, const VoiceModel& model);

/// Whoever has the most recordings.
std::string mainSpeaker(const SampleSet& samples);
/// One of a length that suits a reference; null if the speaker has none.
const Sample* typicalRecording(const SampleSet& samples, const std::string& speaker);

void saveVoices(const fs::path& file, const Voices& voices);
/// Throws InputError.
Voices loadVoices(const fs::path& file);

/// Who speaks under these settings: the reference recording, else the named speaker, else the only or first one. The
/// job's voices go before the model's. Throws InputError.
Voice chooseVoice(const SamplingSettings& settings, const VoiceModel& model, const Voices& trained);

}  // namespace danlu
