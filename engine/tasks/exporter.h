#pragma once

#include "job/job_folder.h"
#include "prepare/samples.h"
#include "tasks/side_file.h"
#include "train/export/export.h"

namespace danlu {

/// What a task's exports are like, whatever the job.
struct ExportTraits {
    /// The programs that run this kind of model can load an adapter. If not, it is merged into the weights.
    bool keepsAdapters = true;
    /// An adapter for one network is a single file, which is then what the user is shown.
    bool adapterIsOneFile = false;
    /// The plan keeps disk space for a copy of the model, because any job may be exported as one.
    bool reservesWholeModel = false;
    /// The networks that stay frozen are exported too, so a job cannot resume with others.
    bool holdsFrozenNetworks = false;
    /// An export holds files that a scan would take for training data, so it must lie outside the datasets.
    bool passesForData = false;
};

/// Fills a folder with what users take away.
using WriteExport = std::function<void(const Finetune& finetune, const fs::path& folder)>;

/// Decides in which form a finetune leaves Danlu, and writes it. By default that is the adapters' files, or else the
/// whole model in the layout and types that it came in.
class Exporter {
public:
    Exporter(const Model& model, const ExportTraits& traits) : m_model(&model), m_traits(traits) {}
    virtual ~Exporter() = default;
    Exporter(const Exporter&) = delete;
    Exporter& operator=(const Exporter&) = delete;

    [[nodiscard]] const ExportTraits& traits() const { return m_traits; }
    /// Whether the job's export is an adapter rather than a whole model.
    [[nodiscard]] bool staysAnAdapter(const Job& job) const;
    /// What to point the user to, in an export of this job that lies in `folder`.
    [[nodiscard]] fs::path resultIn(const fs::path& folder, const Job& job) const;

    /// Throws InputError if the job asks for an export that cannot be made.
    void check(const Job& job) const;

    /// What a later export has to know of the encoded samples.
    [[nodiscard]] virtual std::vector<SideFile> sideFiles(const SampleSet& /*samples*/,
                                                          const JobFolder& /*folder*/) const {
        return {};
    }
    /// Reads all that the export needs besides weights, so that a fault shows before training. The exporter must
    /// outlive the result. Throws InputError.
    [[nodiscard]] WriteExport prepare(const Job& job, const JobFolder& folder) const;
    /// Checkpoints hold these files too. An expert that has learnt nothing can be omitted.
    virtual void writeAdapters(const Finetune& finetune, const fs::path& folder, bool omitsUntrained) const;
    /// Writes the whole model with other values for its trainable network's weights, where there is no job.
    virtual void writeModel(const fs::path& folder, const ValueSource& weights) const;

protected:
    /// What writes the whole model, with any adapter merged.
    [[nodiscard]] virtual WriteExport prepareModel(const Job& job, const JobFolder& folder) const;
    /// Adds what belongs in an export of either form.
    virtual void complete(const fs::path& /*folder*/) const {}
    /// Writes the model in the layout that it came in, without the `omitted` tensors.
    [[nodiscard]] WriteExport inOwnLayout(std::vector<std::string> omitted) const;
    void writeInOwnLayout(const fs::path& folder, const ValueSource& weights,
                          const std::vector<std::string>& omitted) const;

private:
    const Model* m_model;
    ExportTraits m_traits;
};

}  // namespace danlu
