#pragma once

#include "models/api/voice_model.h"
#include "tasks/task.h"

namespace danlu {

/// Trains on recordings with transcripts, and speaks.
Task makeTask(const VoiceModel& model);

// Its parts, each in the file of its name.
std::unique_ptr<SampleSource> makeRecordingSource(const VoiceModel& model);
std::unique_ptr<Generator> makeSpeechGenerator(const VoiceModel& model);
std::unique_ptr<Exporter> makeVoiceExporter(const VoiceModel& model);

}  // namespace danlu
