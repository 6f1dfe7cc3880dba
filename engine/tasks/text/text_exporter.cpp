#include "models/api/model_files.h"
#include "tasks/text/text_task.h"
#include "weights/hub/hub_cache.h"

namespace danlu {
namespace {

/// Writes an adapter as PEFT's folder, and a whole model as transformers loads it.
class TextExporter final : public Exporter {
public:
    explicit TextExporter(const TextModel& model)
        : Exporter(model, {.reservesWholeModel = true, .passesForData = true}), m_textModel(&model) {}

    void writeAdapters(const Finetune& finetune, const fs::path& folder, bool omitsUntrained) const override {
        finetune.writeAdapters(folder, omitsUntrained);
        const fs::path& root = m_textModel->files().root;
        const std::string repository = repositoryOf(root);
        Json config = finetune.peftConfig();
        config.update({{"task_type", "CAUSAL_LM"},
                       {"base_model_name_or_path", repository.empty() ? root.filename().string() : repository},
                       {"inference_mode", true}});
        writeFileAtomically(CheckpointFolder(folder).peftConfig(), toLine(config) + "\n");
    }

    void writeModel(const fs::path& folder, const ValueSource& weights) const override {
        writeInOwnLayout(folder, weights, m_textModel->repeatedTensors());
        complete(folder);
    }

protected:
    [[nodiscard]] WriteExport prepareModel(const Job& /*job*/, const JobFolder& /*folder*/) const override {
        return inOwnLayout(m_textModel->repeatedTensors());
    }

    void complete(const fs::path& folder) const override { m_textModel->writeEndings(folder); }

private:
    const TextModel* m_textModel;
};

}  // namespace

std::unique_ptr<Exporter> makeTextExporter(const TextModel& model) {
    return std::make_unique<TextExporter>(model);
}

}  // namespace danlu
