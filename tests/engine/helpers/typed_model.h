#pragma once

#include "models/api/text_model.h"
#include "models/api/video_model.h"
#include "models/api/voice_model.h"

// For tests that know which kind of model they opened. Each throws for another kind.

namespace danlu::test {

inline const VideoModel& videoModel(const Model& model) {
    return *std::get<const VideoModel*>(model.typed());
}

inline const VoiceModel& voiceModel(const Model& model) {
    return *std::get<const VoiceModel*>(model.typed());
}

inline const TextModel& textModel(const Model& model) {
    return *std::get<const TextModel*>(model.typed());
}

}  // namespace danlu::test
