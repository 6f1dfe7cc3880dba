#pragma once

#include <QObject>
#include <QTemporaryDir>
#include <QTimer>
#include <map>
#include <optional>

#include "app/dataset/dataset_model.h"
#include "app/host/engine_client.h"
#include "app/jobs/plan_summary.h"
#include "job/job_file.h"
#include "job/medium.h"

namespace danlu {

/// The job that the wizard is putting together. Each change is planned again in the background.
class JobDraft : public QObject {
    Q_OBJECT

public:
    struct ModelCheck {
        bool waiting = false;
        Json facts = Json::object();  ///< From `inspect --json`.
        std::optional<Message> error;

        [[nodiscard]] bool passed() const {
            return !waiting && !error && facts.value("complete", false) && facts.value("pipeline", true);
        }
    };
    struct Planning {
        bool waiting = false;
        /// While waiting, the answer for the settings as they were before.
        std::optional<PlanSummary> plan;
        std::optional<Message> error;
    };

    /// Where a branch goes on from.
    struct Origin {
        fs::path checkpoint;
        int step = 0;
        fs::path model;
    };

    struct Import {
        bool waiting = false;
        std::string format;
        /// What was converted, and what was not carried over.
        std::vector<Message> notes;
        std::optional<Message> error;
    };

    explicit JobDraft(fs::path jobsFolder);

    void clear();
    /// As clear, and with the commonest goal.
    void startOver();
    /// Starts from a job's values by dotted key. A folder that is taken gets a number.
    void load(Json values);
    /// The same, and training will go on from that job's checkpoint.
    /// From the job's last step, it trains as long again.
    void branch(Json values, const fs::path& checkpoint, int step, bool isLast);
    /// Loads another trainer's setup, in the background.
    void importSetup(const fs::path& file);
    /// Sets several keys, as advice or an alternative gives them.
    void apply(const Json& values);
    /// Takes a goal, or an empty one for none. A model of another medium is dropped.
    void chooseGoal(const std::string& goal);
    /// Takes a name from the catalogue, downloaded or not.
    void chooseRelease(const std::string& name);
    /// Looks at the model again, as after a download.
    void checkModel();
    void askForReleases();
    /// These take a path, or "starter"; an empty one takes the choice back.
    void chooseModel(const fs::path& path);
    void chooseData(const fs::path& path);
    /// The job's folder will be `name` inside `jobsFolder`. Without a name, it is named after the dataset.
    void chooseOutput(const fs::path& jobsFolder, const QString& name);
    /// Sets a key from text as typed: a list has one entry a line, and empty text leaves the key to Danlu.
    void enter(const std::string& key, const QString& text);

    [[nodiscard]] QString entered(const std::string& key) const;
    [[nodiscard]] bool fixes(const std::string& key) const { return m_job.has(key); }
    /// Why the text entered for `key` was refused.
    [[nodiscard]] std::optional<Message> refusal(const std::string& key) const;
    [[nodiscard]] const std::map<std::string, Message>& refusals() const { return m_refusals; }
    /// The value that the job will run with, as far as it is known yet.
    [[nodiscard]] Json resolved(const std::string& key) const;
    [[nodiscard]] fs::path path(const std::string& key) const;
    [[nodiscard]] const fs::path& jobsFolder() const { return m_jobsFolder; }
    [[nodiscard]] const QString& typedName() const { return m_name; }

    /// The model's, once that is known, and until then the goal's. The job holds no key of another.
    [[nodiscard]] Medium medium() const { return m_medium; }
    [[nodiscard]] const ModelCheck& model() const { return m_model; }
    [[nodiscard]] const Planning& planning() const { return m_planning; }
    /// From `models --json`; empty until askForReleases is answered.
    [[nodiscard]] const Json& releases() const { return m_releases; }
    [[nodiscard]] const Import& imported() const { return m_import; }
    /// Nothing while another model is chosen than the checkpoint's.
    [[nodiscard]] std::optional<Origin> origin() const;
    [[nodiscard]] std::string devices() const;
    DatasetModel& dataset() { return m_dataset; }
    /// Whether there is a model, or at least the name of one.
    [[nodiscard]] bool canPlan() const;
    /// Whether the model and the dataset are there, and the settings as they are now have a plan that fits.
    [[nodiscard]] bool canStart() const;
    /// Whether the devices are only described, as in "2x48GiB": good for a plan, but not for training.
    [[nodiscard]] bool isWhatIf() const;

    /// Makes the job folder with its job.toml, and returns it. Copying a branch's checkpoint to another disk takes
    /// long, so `run`, if given, is handed that work. Throws Error.
    [[nodiscard]] fs::path write(const std::function<void(const std::function<void()>&)>& run = {}) const;

Q_SIGNALS:
    void changed();
    void releasesChanged();

private:
    void setPath(const std::string& key, const fs::path& path);
    void forget(const std::string& key);
    /// Drops the keys that mean nothing to it, and makes the goal suit it.
    void adopt(Medium medium);
    void adoptModelsMedium();
    void placeOutput();
    void inspect();
    void schedulePlan();
    void askForPlan();
    void receivePlan(const EngineAnswer& answer);
    void receiveImport(const EngineAnswer& answer);

    JobFile m_job;
    Medium m_medium = Medium::Video;
    std::map<std::string, QString> m_entered;
    std::map<std::string, Message> m_refusals;
    fs::path m_jobsFolder;
    QString m_name;
    std::optional<Origin> m_origin;
    Import m_import;
    Json m_releases = Json::array();
    ModelCheck m_model;
    Planning m_planning;
    DatasetModel m_dataset;
    QTemporaryDir m_scratch;
    EngineQuery m_inspection;
    EngineQuery m_importer;
    EngineQuery m_planner;
    EngineQuery m_catalogue;
    QTimer m_inspectionPause;
    QTimer m_pause;
};

}  // namespace danlu
