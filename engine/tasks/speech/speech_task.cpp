#include "tasks/speech/speech_task.h"

namespace danlu {

Task makeTask(const VoiceModel& model) {
    return {.model = &model,
            .traits = {.shrinksBatch = true},
            .source = makeRecordingSource(model),
            .generator = makeSpeechGenerator(model),
            .exporter = makeVoiceExporter(model)};
}

}  // namespace danlu
