#include "tasks/exporter.h"

#include "train/export/model_export.h"

namespace danlu {

bool Exporter::staysAnAdapter(const Job& job) const {
    return job.adapter && m_traits.keepsAdapters && !job.exporting.merges;
}

fs::path Exporter::resultIn(const fs::path& folder, const Job& job) const {
    const bool isOneFile = staysAnAdapter(job) && m_traits.adapterIsOneFile && m_model->experts().size() == 1;
    return isOneFile ? CheckpointFolder(folder).adapter() : folder;
}

WriteExport Exporter::prepare(const Job& job, const JobFolder& folder) const {
    const WriteExport adapters = [this](const Finetune& finetune, const fs::path& target) {
        writeAdapters(finetune, target, true);
    };
    return [this, write = staysAnAdapter(job) ? adapters : prepareModel(job, folder)](const Finetune& finetune,
                                                                                      const fs::path& target) {
        write(finetune, target);
        complete(target);
        removeLocalPaths(target);
    };
}

void Exporter::writeAdapters(const Finetune& finetune, const fs::path& folder, bool omitsUntrained) const {
    finetune.writeAdapters(folder, omitsUntrained);
}

WriteExport Exporter::prepareModel(const Job& /*job*/, const JobFolder& /*folder*/) const {
    return inOwnLayout({});
}

WriteExport Exporter::inOwnLayout(std::vector<std::string> omitted) const {
    return [model = m_model, omitted = std::move(omitted)](const Finetune& finetune, const fs::path& folder) {
        std::map<std::string, RenamedWeights::Values> components;
        for (const Expert& expert : model->experts()) {
            components[expert.component] = [&finetune, prefix = expert.prefix](const std::string& name) {
                return finetune.merged(prefix + name);
            };
        }
        exportModel(folder, model->files(), components, omitted);
    };
}

}  // namespace danlu
