#pragma once

#include <algorithm>
#include "app/dataset/dataset_model.h"
#include "app/draft/job_form.h"
#include "app/draft/live_plan.h"
#include "app/draft/model_inspection.h"
#include "app/draft/model_survey.h"
#include "app/draft/setup_import.h"
#include "app/draft/shipment.h"
#include "app/machines/machines.h"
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
    /// One of the jobs that the draft makes. There are several in a sweep.
    struct Member {
        JobFile job;
        /// Nothing until it has a plan that fits.
        std::optional<double> seconds;
        /// The same if no deadline shortened it; 0 until then.
        double secondsWithoutDeadline = 0;
        /// 0 if it is not known.
        double stepsPerEpoch = 0;
        /// Why it cannot run.
        std::optional<Message> refusal;

        [[nodiscard]] QString name() const;
    };

    /// `host` and `library` are this computer's, where all planning is done.
    JobDraft(EngineHost& host, ModelLibrary& library, Machines& machines, fs::path jobsFolder);

    [[nodiscard]] JobForm& form() { return m_form; }
    [[nodiscard]] const ModelInspection& model() const { return m_model; }
    [[nodiscard]] const LivePlan& plan() const { return m_plan; }
    [[nodiscard]] ModelSurvey& survey() { return m_survey; }
    [[nodiscard]] ModelLibrary& library() const { return m_library; }
    [[nodiscard]] EngineHost& host() const { return m_host; }
    [[nodiscard]] Machines& machines() const { return m_machines; }
    /// Null for this computer.
    [[nodiscard]] ListedMachine* machine() const { return m_machines.find(m_form.machine()); }
    [[nodiscard]] const Shipment& shipment() const { return m_shipment; }
    [[nodiscard]] SetupImport& setupImport() { return m_import; }
    [[nodiscard]] DatasetModel& dataset() { return m_dataset; }

    /// Looks at the model again unless it has passed, since it may have been downloaded meanwhile.
    void recheckModel();
    /// Takes a dataset that is open elsewhere, with the choices that were made for it, and a goal that suits it.
    void adoptDataset(const DatasetModel& dataset);
    /// How long the first job would wait in the queue.
    void setWait(double seconds);
    /// For a job that has trained already. A branch's are known from its origin.
    void setStepsBehind(int steps) { m_stepsBehind = steps; }
    [[nodiscard]] int stepsBehind() const {
        return m_form.origin().value_or(JobForm::Origin{.step = m_stepsBehind}).step;
    }
    /// Whether the settings' form is unfolded. Clearing the draft folds it.
    void setShowsAll(bool does) { m_showsAll = does; }
    [[nodiscard]] bool showsAll() const { return m_showsAll; }

    /// Calls `refresh` whenever one of the answers below may have changed, for as long as `receiver` lives.
    void watch(const QObject* receiver, const std::function<void()>& refresh) const;
    /// The value that the job will run with, as far as it is known yet.
    [[nodiscard]] SettingValue resolved(const std::string& key) const;
    /// The same as it takes effect: frames that the model can take, an interval within the job's length.
    [[nodiscard]] SettingValue used(const std::string& key) const;
    /// Whether the setting means anything to this model and method. One that the user has set always does.
    [[nodiscard]] bool concerns(const Setting& setting) const;
    /// The values that a setting offers. Those of `train.part` are the model's, and there are none without a model.
    [[nodiscard]] std::vector<std::string> choicesOf(const Setting& setting) const;
    /// The keys of [model], other than its path, that the user has given or has to give.
    [[nodiscard]] std::vector<std::string> modelKeysToShow() const;
    /// The values of `model.variant` if the user has a choice to make, as between experts.
    [[nodiscard]] std::vector<std::string> variants() const;
    /// The one that will train; empty while that is open.
    [[nodiscard]] std::string chosenVariant() const;
    /// Null unless the model is chosen by its name in the catalogue.
    [[nodiscard]] const ReleaseInfo* release() const { return m_library.findRelease(m_form.path("model.path")); }
    /// The release that previews could use; empty if there is none.
    [[nodiscard]] std::string turboTwin() const;
    /// The releases that the job needs, and that are not on this computer yet. Another machine needs none here.
    [[nodiscard]] std::vector<std::string> missingDownloads() const;
    /// Whether the machine that will train is known to have it.
    [[nodiscard]] bool isDownloaded(const ReleaseInfo& release) const;
    /// What the other machine has still to download, as far as that is known.
    [[nodiscard]] std::int64_t bytesToDownloadThere() const;
    /// Whether the other machine has never been seen, so that there is nothing to plan for.
    [[nodiscard]] bool awaitsMachine() const { return machine() != nullptr && !machine()->hardware(); }
    /// Whether the dataset has pictures and nothing else.
    [[nodiscard]] bool hasOnlyPictures() const;

    /// In the order in which they will run. A deadline shortens all in the same proportion.
    [[nodiscard]] std::vector<Member> members() const;
    /// Of all members together. Nothing until each has a plan that fits.
    [[nodiscard]] std::optional<double> totalSeconds() const;
    /// Until the first can start: it waits for its turn and for its downloads at the same time, and then for its
    /// transfer.
    [[nodiscard]] double waitSeconds() const { return std::max(m_wait, downloadSeconds()) + transferSeconds(); }
    /// Of sending everything to the other machine, and of its downloads, at kGuessedSpeed.
    [[nodiscard]] double transferSeconds() const;
    [[nodiscard]] double queueSeconds() const { return m_wait; }
    [[nodiscard]] double downloadSeconds() const {
        return m_form.isWhatIf() ? 0 : m_library.secondsToDownload(missingDownloads());
    }
    /// Whether the deadline will have passed by then.
    [[nodiscard]] bool wouldStartTooLate() const;
    /// Nothing until there is a plan and the number of steps is known.
    [[nodiscard]] std::optional<Estimate> estimate() const;
    /// Whether there is a model, or at least the name of one.
    [[nodiscard]] bool canPlan() const;
    /// Whether the dataset is there, the model is there or has room to be downloaded, no deadline has passed, and the
    /// settings as they are now have a plan that fits.
    [[nodiscard]] bool canStart() const;

private:
    void replan();
    /// Has the plans made for the form's machine as it now is.
    void adoptMachine();
    void followMachines();
    /// Plans again if the wait now leaves another time up to the deadline.
    void followWait();
    void adoptModelsMedium();

    /// What the planner is asked for a member: it counts from now, and need not hear of keys that change no plan.
    [[nodiscard]] JobFile asPlanned(JobFile member, std::size_t memberCount) const;

    EngineHost& m_host;
    ModelLibrary& m_library;
    Machines& m_machines;
    /// The one that the plans are for.
    QString m_plannedMachine;
    JobForm m_form;
    ModelInspection m_model;
    LivePlan m_plan;
    /// For the members of a sweep that differ from the first in more than their result.
    PlanSeries m_otherPlans;
    std::vector<JobFile> m_planned;
    ModelSurvey m_survey;
    Shipment m_shipment;
    SetupImport m_import;
    DatasetModel m_dataset;
    double m_wait = 0;
    /// What `waitSeconds` was for the plans, less the time of the steps that are behind.
    double m_plannedWait = 0;
    int m_stepsBehind = 0;
    bool m_showsAll = false;
};

}  // namespace danlu
