#include "tasks/exporter.h"

#include "adapters/kinds.h"
#include "base/error.h"
#include "train/export/model_export.h"

namespace danlu {

bool Exporter::staysAnAdapter(const Job& job) const {
    return job.adapter && m_traits.keepsAdapters && !job.exporting.merges;
}

fs::path Exporter::resultIn(const fs::path& folder, const Job& job) const {
    const bool isOneFile = staysAnAdapter(job) && m_traits.adapterIsOneFile && m_model->experts().size() == 1;
    return isOneFile ? CheckpointFolder(folder).adapter() : folder;
}

void Exporter::check(const Job& job) const {
    const bool averages = job.exporting.source == ExportSettings::Source::Average;
    if (averages && staysAnAdapter(job) && !makeAdapter(*job.adapter)->averagesExactly())
        throw InputError("adapter_average_inexact", {{"kind", titleOf(job.adapter->kind)}});
}

WriteExport Exporter::prepare(const Job& job, const JobFolder& folder) const {
    check(job);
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
    return [this, omitted = std::move(omitted)](const Finetune& finetune, const fs::path& folder) {
        writeInOwnLayout(folder, std::bind_front(&Finetune::merged, &finetune), omitted);
    };
}

void Exporter::writeModel(const fs::path& folder, const ValueSource& weights) const {
    writeInOwnLayout(folder, weights, {});
}

void Exporter::writeInOwnLayout(const fs::path& folder, const ValueSource& weights,
                                const std::vector<std::string>& omitted) const {
    std::map<std::string, RenamedWeights::Values> components;
    for (const Expert& expert : m_model->experts()) {
        components[expert.component] = [&weights, prefix = expert.prefix](const std::string& name) {
            return weights(prefix + name);
        };
    }
    exportModel(folder, m_model->files(), components, omitted);
}

}  // namespace danlu
