#include "plan/other_work/disk.h"

#include <algorithm>
#include <map>
#include <set>

#include "models/api/model_files.h"
#include "plan/other_work/codec_costs.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

std::int64_t bytesIn(const TensorMap& tensors) {
    std::int64_t bytes = 0;
    for (const auto& entry : tensors) bytes += static_cast<std::int64_t>(entry.second.nbytes());
    return bytes;
}

}  // namespace

std::int64_t diskBytesOf(const PlanContext& context, const Trainee& trainee) {
    std::int64_t state = 0;
    for (const Parameter& parameter : trainee.trainable()) state += parameter.elements() * std::int64_t{sizeof(float)};
    const int copiesPerCheckpoint = stateCopies(context.job->optimizer) + (context.job->adapter ? 1 : 0);
    // One more checkpoint exists while it is being written, and the export is one further copy.
    std::int64_t bytes =
        state * (copiesPerCheckpoint * (context.job->keepCheckpoints + context.job->exporting.best) + 1);
    // The LoRA file of every save is kept.
    if (context.job->adapter && context.job->saveEvery > 0)
        bytes += state * (context.job->steps.value_or(0) / context.job->saveEvery);

    if (context.request->task->exporter->traits().reservesWholeModel) {
        for (const auto& [key, part] : context.model->files().parts) bytes += part.files->bytes();
    }
    if (!context.encoding.fillsCache) return bytes;

    std::map<Bucket, std::int64_t> counts;
    for (const Sample& sample : context.request->samples->training) counts[sample.bucket] += encodingsNeededBy(sample);
    for (const Sample& sample : context.request->samples->validation) ++counts[sample.bucket];
    for (const auto& [bucket, count] : counts) {
        bytes += count * bytesIn(context.model->placeholder(bucket, {}).media);
    }
    // The samples that stand for a dataset that is not chosen yet all have one caption.
    const std::size_t texts =
        std::max(std::set(context.captions.begin(), context.captions.end()).size(),
                 context.request->samples->training.size() + context.request->samples->validation.size());
    return bytes + static_cast<std::int64_t>(texts) * bytesIn(context.text.longest);
}

}  // namespace danlu
