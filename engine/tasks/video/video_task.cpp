#include "tasks/video/video_task.h"

#include "tasks/video/clip_source.h"
#include "tasks/video/video_generator.h"

namespace danlu {

Task makeTask(const VideoModel& model) {
    const LazyVideoEncodings encodings = encodingsOf(model);
    return {.model = &model,
            .traits = {.spacesPreviews = true, .countsItems = true},
            .source = makeClipSource(model, encodings),
            .generator = makeVideoGenerator(model, encodings),
            .exporter = std::make_unique<Exporter>(model, ExportTraits{.adapterIsOneFile = true})};
}

}  // namespace danlu
