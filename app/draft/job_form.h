#pragma once

#include <QObject>
#include <QTemporaryDir>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "app/draft/sweep.h"
#include "app/jobs/placement.h"
#include "job/job_file.h"
#include "job/medium.h"

namespace danlu {

/// What the user has chosen and typed for a new job. It checks each value by itself, and never asks the engine.
class JobForm : public QObject {
    Q_OBJECT

public:
    /// Where a branch goes on from.
    struct Origin {
        fs::path checkpoint;
        int step = 0;
        fs::path model;
    };
    /// Is handed work that may take long, and returns when that is done.
    using Runner = std::function<void(const std::function<void()>& work)>;

    explicit JobForm(fs::path jobsFolder);

    /// What the form held can be brought back with `undoClear`, if it was work.
    void clear();
    /// As clear, and with the commonest goal.
    void startOver();
    /// Starts from a job's values by dotted key. A folder that is taken gets a number.
    void load(Json values);
    /// The same, and training will go on from that job's checkpoint. From the job's last step, it trains as long again.
    void branch(Json values, const fs::path& checkpoint, int step, bool isLast);
    /// As load, but the machine stays, and so do the model and the dataset unless the values name others.
    void loadImported(Json values);

    /// Says where the loaded values came from.
    void noteSource(Message source);
    /// Marks values that Danlu chose for the loaded job's model, and that another model therefore drops.
    void inherit(std::set<std::string> keys) { m_inherited = std::move(keys); }
    /// Swaps the form with what it held before it was last cleared.
    void undoClear();
    void forgetDiscarded() { m_discarded = nullptr; }
    /// All that the user has put in, even text that was refused. `restore` throws if the state is malformed.
    [[nodiscard]] Json state() const;
    void restore(const Json& state);
    /// From now on, a field takes only one value.
    void refuseSweeps() { m_takesSweeps = false; }

    /// Sets several keys, as advice or an alternative gives them. Null leaves a key to Danlu.
    void apply(const Json& values);
    /// The same, for keys that hold only for the dataset that is chosen now.
    void applyToDataset(const Json& values);
    /// Takes a goal, or an empty one for none. A model of another medium is dropped.
    void chooseGoal(const std::string& goal);
    /// Takes a name from the catalogue, downloaded or not.
    void chooseRelease(const std::string& name);
    /// These take a path, or "starter"; an empty one takes the choice back.
    void chooseModel(const fs::path& path);
    void chooseData(const fs::path& path);
    /// The job's folder will be `name` inside `jobsFolder`. Without a name, it is named after the dataset.
    void chooseOutput(const fs::path& jobsFolder, const QString& name);
    /// Sets a key from text as typed: a list has one entry a line, and empty text leaves the key to Danlu. Several
    /// numbers with commas make a sweep, and the job then has the first.
    void enter(const std::string& key, const QString& text);
    /// Takes the id of a listed machine, or an empty one for this computer. The devices that were chosen are dropped.
    void chooseMachine(const QString& id);
    /// The same for values that are that machine's already.
    void setMachine(const QString& id);
    /// Whether the machine should shut down after these jobs.
    void setShutsDown(bool does);
    /// Drops the keys that mean nothing to that medium, and makes the goal suit it.
    void adopt(Medium medium);

    [[nodiscard]] const JobFile& job() const { return m_job; }
    /// One without keys, in which no folder hides a name such as "starter".
    [[nodiscard]] JobFile emptyJob() const;
    [[nodiscard]] const Sweep& sweep() const { return m_sweep; }
    [[nodiscard]] bool takesSweeps() const { return m_takesSweeps; }
    /// Whether anything beyond a goal has been chosen.
    [[nodiscard]] bool hasWork() const;
    [[nodiscard]] bool canUndoClear() const { return !m_discarded.is_null(); }
    [[nodiscard]] const std::optional<Message>& source() const { return m_source; }
    [[nodiscard]] bool inherits(const std::string& key) const { return m_inherited.contains(key); }
    [[nodiscard]] QString entered(const std::string& key) const;
    [[nodiscard]] bool fixes(const std::string& key) const { return m_job.has(key); }
    /// Why the text entered for `key` was refused.
    [[nodiscard]] std::optional<Message> refusal(const std::string& key) const;
    [[nodiscard]] const std::map<std::string, Message>& refusals() const { return m_refusals; }
    [[nodiscard]] fs::path path(const std::string& key) const;
    [[nodiscard]] const fs::path& jobsFolder() const { return m_jobsFolder; }
    [[nodiscard]] const QString& typedName() const { return m_name; }
    /// The model's, once that is known, and until then the goal's. The job holds no key of another.
    [[nodiscard]] Medium medium() const { return m_medium; }
    /// Nothing while another model is chosen than the checkpoint's.
    [[nodiscard]] std::optional<Origin> origin() const;
    /// In seconds since 1970. Nothing unless `train.finish_by` is a date and time.
    [[nodiscard]] std::optional<double> deadline() const;
    [[nodiscard]] std::string devices() const;
    [[nodiscard]] const QString& machine() const { return m_machine; }
    [[nodiscard]] Placement placement() const { return {devices(), m_machine}; }
    [[nodiscard]] bool shutsDown() const { return m_shutsDown; }
    /// Whether the devices are only described, as in "2x48GiB": good for a plan, but not for training.
    [[nodiscard]] bool isWhatIf() const;

    /// Makes the job folder with its job.toml, and returns it. Copying a branch's checkpoint to another disk takes
    /// long, so `run`, if given, is handed that work. Throws Error.
    [[nodiscard]] fs::path write(const Runner& run = {}) const { return write(m_job, run); }
    /// The same for one of the sweep's jobs.
    [[nodiscard]] fs::path write(JobFile job, const Runner& run) const;
    /// Writes only job files, for a terminal or another machine, and returns them. A sweep has one for each job, named
    /// after `file` and the job's values; these replace no file. Throws Error.
    std::vector<fs::path> saveAs(const fs::path& file) const;  // NOLINT(modernize-use-nodiscard)

Q_SIGNALS:
    void changed();
    /// A key of [model] was set, even if to the same value. It comes before `changed`.
    void modelChosen();
    /// The same for `data.path`. It comes after `changed`.
    void dataChosen();
    /// Everything was taken back.
    void cleared();

private:
    void setPath(const std::string& key, const fs::path& path);
    void forget(const std::string& key);
    void setValues(const Setting& setting, const QString& text, const Json& before);
    void dropInherited();
    void placeOutput();
    void announceModel();

    JobFile m_job;
    Medium m_medium{};
    std::map<std::string, QString> m_entered;
    std::map<std::string, Message> m_refusals;
    std::set<std::string> m_datasetKeys;
    std::set<std::string> m_inherited;
    Sweep m_sweep;
    bool m_takesSweeps = true;
    std::optional<Message> m_source;
    Json m_discarded;
    fs::path m_jobsFolder;
    QString m_name;
    QString m_machine;
    bool m_shutsDown = false;
    std::optional<Origin> m_origin;
    /// Relative paths start here, where no folder named "starter" can hide the built-in dataset.
    QTemporaryDir m_emptyFolder;
};

}  // namespace danlu
