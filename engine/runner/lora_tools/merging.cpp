#include <algorithm>
#include <set>

#include "base/error.h"
#include "job/safekeeping.h"
#include "models/catalogue.h"
#include "runner/lora_tools/changes.h"
#include "runner/training/model_watch.h"
#include "tasks/task.h"
#include "train/export/model_export.h"
#include "weights/stored_weights.h"

namespace danlu {

LoraReport mergeLoras(const LoraToolRequest& request) {
    lora_tools::requireSound(request);
    const fs::path output = fs::absolute(request.output);
    if (lora_tools::namesWeightsFile(output)) throw InputError("lora_tool.needs_folder", {{"path", output.string()}});
    lora_tools::requireFreeFolder(output);
    const std::unique_ptr<Model> model = openModel(ModelSource::from(request.settings));
    // A second set of weights would make the model ambiguous.
    if (const fs::path& root = model->files().root; liesInside(output, root))
        throw InputError("output_inside_input", {{"path", output.string()}, {"input", root.string()}});
    const ModelWatch watch(model->files());

    std::vector<StoredAdapters> adapters;
    std::vector<Message> warnings;
    std::set<std::string> waiting;
    for (const fs::path& input : request.inputs) {
        const StoredAdapters& stored = adapters.emplace_back(readAdapters(input, *model));
        for (const auto& entry : stored.layers) waiting.insert(entry.first);
        for (const auto& entry : stored.differences) waiting.insert(entry.first);
        std::ranges::copy(notesOnAdapters(input, *model), std::back_inserter(warnings));
    }

    const TensorSource& weights = *model->trainable().weights;
    const std::int64_t total = std::ssize(waiting);
    lora_tools::ErrorTally tally;
    const auto merged = [&](const std::string& name) {
        request.progress(total - std::ssize(waiting), total);
        const Tensor base = weights.tensor(name);
        Tensor weight = base;
        for (std::size_t i = 0; i < adapters.size(); ++i)
            weight = adapters[i].appliedTo(name, weight, request.strengthOf(i));
        // A weight is asked for again if the file stores it in parts.
        if (waiting.erase(name) > 0) {
            const at::ScalarType type = exportedType(weights.header(name).type);
            const double lost = squaredNorm(weight - weight.to(type));
            tally.add(name, lost, squaredNorm(weight - base.to(at::kFloat)));
        }
        return weight;
    };
    makeFolder(nameIsTaken(output) ? output : output.parent_path());
    PartialFolder partial(output);
    taskFor(*model).exporter->writeModel(partial.path(), merged);
    removeLocalPaths(partial.path());
    watch.requireUnchanged();
    request.progress(total, total);
    partial.commit();

    LoraReport report = tally.report();
    report.paths = {output};
    report.warnings = std::move(warnings);
    if (constexpr double kNoticeable = 0.25; report.error > kNoticeable)
        report.warnings.push_back({"lora_tool.rounded_away"});
    return report;
}

}  // namespace danlu
