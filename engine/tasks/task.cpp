#include "tasks/task.h"

#include "tasks/speech/speech_task.h"
#include "tasks/text/text_task.h"
#include "tasks/video/video_task.h"

namespace danlu {

Task taskFor(const Model& model) {
    // A new model interface does not compile until it has a makeTask of its own.
    return std::visit([](const auto* typed) { return makeTask(*typed); }, model.typed());
}

SampleSet collectSamples(const Job& job, const Model& model, const Progress& progress, const MeasureCaption& measure) {
    const Task task = taskFor(model);
    SampleSet set;
    for (const DataSource& source : job.data) {
        const Dataset dataset = scanForTraining({source, model.medium(), model.geometry()}, progress, measure);
        std::ranges::copy(warningsAbout(dataset), std::back_inserter(set.warnings));
        set.itemsLeftOut += static_cast<int>(std::ranges::count(dataset.items, false, &DatasetItem::usable));
        task.source->addSamples(set, dataset, source, progress);
    }
    holdOut(set, job);
    task.source->finish(set);
    return set;
}

}  // namespace danlu
