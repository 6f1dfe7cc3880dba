#include "tasks/text/text_task.h"

namespace danlu {

Task makeTask(const TextModel& model) {
    return {.model = &model,
            .traits = {.shrinksBatch = true},
            .source = makePassageSource(model),
            .generator = makeTextGenerator(model),
            .exporter = makeTextExporter(model)};
}

}  // namespace danlu
