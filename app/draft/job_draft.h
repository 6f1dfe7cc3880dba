#pragma once

#include "app/dataset/dataset_model.h"
#include "app/draft/job_form.h"
#include "app/draft/live_plan.h"
#include "app/draft/model_inspection.h"
#include "app/draft/setup_import.h"
#include "app/model_library.h"

namespace danlu {

/// The job that the wizard is putting together: its form, and the inspection, the plan and the dataset that follow the
/// form. Each part has its own signal. This connects them, and answers what takes more than one of them.
class JobDraft : public QObject {
public:
    struct Estimate {
        /// Those that a branch has behind it are left out.
        int steps = 0;
        /// With the previews.
        double seconds = 0;
    };

    JobDraft(EngineHost& host, ModelLibrary& library, fs::path jobsFolder);

    [[nodiscard]] JobForm& form() { return m_form; }
    [[nodiscard]] const ModelInspection& model() const { return m_model; }
    [[nodiscard]] const LivePlan& plan() const { return m_plan; }
    [[nodiscard]] SetupImport& setupImport() { return m_import; }
    [[nodiscard]] DatasetModel& dataset() { return m_dataset; }

    /// Looks at the model again unless it has passed, since it may have been downloaded meanwhile.
    void recheckModel();
    /// Takes a dataset that is open elsewhere, with the choices that were made for it, and a goal that suits it.
    void adoptDataset(const DatasetModel& dataset);

    /// Calls `refresh` whenever one of the answers below may have changed, for as long as `receiver` lives.
    void watch(const QObject* receiver, const std::function<void()>& refresh) const;
    /// The value that the job will run with, as far as it is known yet.
    [[nodiscard]] SettingValue resolved(const std::string& key) const;
    /// The values that a setting offers. Those of `train.part` are the model's, and there are none without a model.
    [[nodiscard]] std::vector<std::string> choicesOf(const Setting& setting) const;
    /// The keys of [model], other than its path, that the user has given or has to give.
    [[nodiscard]] std::vector<std::string> modelKeysToShow() const;
    /// Nothing until there is a plan and the number of steps is known.
    [[nodiscard]] std::optional<Estimate> estimate() const;
    /// Whether there is a model, or at least the name of one.
    [[nodiscard]] bool canPlan() const;
    /// Whether the model and the dataset are there, and the settings as they are now have a plan that fits.
    [[nodiscard]] bool canStart() const;

private:
    void replan();
    void adoptModelsMedium();

    const ModelLibrary& m_library;
    JobForm m_form;
    ModelInspection m_model;
    LivePlan m_plan;
    SetupImport m_import;
    DatasetModel m_dataset;
};

}  // namespace danlu
