#include "app/draft/job_form.h"

#include <algorithm>

#include "app/draft/setting_text.h"
#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/media.h"
#include "base/error.h"
#include "base/installation.h"
#include "hardware/device_request.h"
#include "job/course/time_limit.h"
#include "job/job_folder.h"
#include "job/settings.h"

namespace danlu {
namespace {

/// It is also what the starter's dataset teaches.
constexpr const char* kCommonestGoal = "style";

}  // namespace

JobForm::JobForm(fs::path jobsFolder) : m_jobsFolder(std::move(jobsFolder)) {
    startOver();
}

void JobForm::startOver() {
    clear();
    enter("goal", kCommonestGoal);
}

void JobForm::clear() {
    if (hasWork()) m_discarded = state();
    m_job = emptyJob();
    m_sweep.clear();
    m_inherited.clear();
    m_source.reset();
    m_medium = mediumOfGoal(kCommonestGoal);
    m_entered.clear();
    m_refusals.clear();
    m_datasetKeys.clear();
    m_name.clear();
    m_machine.clear();
    m_shutsDown = false;
    m_origin.reset();
    Q_EMIT cleared();
    chooseModel({});
    chooseData({});
}

void JobForm::load(Json values) {
    const fs::path model = values.value("model.path", "");
    const fs::path data = values.value("data.path", "");
    const fs::path output = values.value("output", "");
    for (const char* key : {"model.path", "data.path", "output", "version"}) values.erase(key);
    clear();
    m_medium = mediumOfJob(values);
    if (!model.empty()) m_job.set("model.path", model.string());
    chooseData(data);
    apply(values);
    if (!output.empty())
        chooseOutput(output.parent_path(), toQString(freeFolder(output.parent_path(), output.filename()).filename()));
    announceModel();
}

void JobForm::branch(Json values, const fs::path& checkpoint, int step, bool isLast) {
    // The checkpoint brings the time that was spent, which leaves none.
    if (isLast) values.erase("train.hours");
    if (isLast && (values.contains("train.steps") || !values.contains("train.epochs"))) {
        values["train.steps"] = 2 * step;
    } else if (isLast) {
        values["train.epochs"] = 2 * values.at("train.epochs").get<int>();
    }
    load(std::move(values));
    m_origin = Origin{checkpoint, step, path("model.path")};
}

void JobForm::loadImported(Json values) {
    // A DeepSpeed config names neither.
    for (const char* key : {"model.path", "data.path"}) {
        if (m_job.has(key)) values.emplace(key, m_job.at(key));
    }
    const Medium medium = m_medium;
    const bool keepsModel = values.value("model.path", "") == path("model.path");
    const QString machine = m_machine;
    load(std::move(values));
    setMachine(machine);
    if (keepsModel) adopt(medium);
}

void JobForm::noteSource(Message source) {
    m_source = std::move(source);
    Q_EMIT changed();
}

void JobForm::apply(const Json& values) {
    const bool hasModel = m_job.has("model.path");
    if (hasModel && values.contains("model.path")) chooseModel({});
    bool touchesModel = false;
    for (const auto& [key, value] : values.items()) {
        touchesModel = touchesModel || key.starts_with("model.");
        forget(key);
        if (value.is_null()) continue;
        try {
            m_job.set(key, value);
            m_entered[key] = textOf(findSetting(key), m_job.at(key));
        } catch (const InputError& error) {
            m_refusals[key] = error.message();
        }
    }
    if (touchesModel) Q_EMIT modelChosen();
    Q_EMIT changed();
}

void JobForm::applyToDataset(const Json& values) {
    for (const auto& entry : values.items()) m_datasetKeys.insert(entry.key());
    apply(values);
}

void JobForm::dropInherited() {
    for (const std::string& key : std::exchange(m_inherited, {})) forget(key);
}

void JobForm::chooseModel(const fs::path& path) {
    // The starter would fit without sharding, but it is there to show sharded training at work.
    if (path == kStarter) {
        enter("parallel.stage", "3");
    } else if (this->path("model.path") == kStarter) {
        enter("parallel.stage", {});
    }
    // The components and the variant belong to the model that they were chosen for.
    for (const Setting& setting : settingsWith(m_job.values())) {
        if (setting.key.starts_with("model.")) forget(setting.key);
    }
    for (const char* key : {"preview.turbo", "train.helper_lora"}) forget(key);
    dropInherited();
    if (path == kStarter) adopt(mediumOfGoal(kCommonestGoal));
    setPath("model.path", path);
    announceModel();
}

void JobForm::chooseGoal(const std::string& goal) {
    if (!goal.empty() && mediumOfGoal(goal) != m_medium) {
        chooseModel({});
        if (path("data.path") == kStarter) chooseData({});
        adopt(mediumOfGoal(goal));
    }
    enter("goal", QString::fromStdString(goal));
}

void JobForm::chooseRelease(const std::string& name) {
    if (path("model.path") == name) return;
    chooseModel({});
    m_job.set("model.path", name);
    announceModel();
}

void JobForm::chooseData(const fs::path& path) {
    const fs::path before = this->path("data.path");
    setPath("data.path", path);
    // Another dataset would be misread in this one's encoding, without a word.
    if (this->path("data.path") != before) {
        for (const std::string& key : std::exchange(m_datasetKeys, {})) forget(key);
    }
    placeOutput();
    Q_EMIT changed();
    Q_EMIT dataChosen();
}

void JobForm::chooseOutput(const fs::path& jobsFolder, const QString& name) {
    m_jobsFolder = jobsFolder;
    m_name = name.trimmed();
    placeOutput();
    Q_EMIT changed();
}

void JobForm::chooseMachine(const QString& id) {
    if (id == m_machine && !isWhatIf()) return;
    enter("parallel.devices", {});
    enter("parallel.host_memory", {});
    setMachine(id);
}

void JobForm::setMachine(const QString& id) {
    if (std::exchange(m_machine, id) == id) return;
    m_shutsDown = false;
    Q_EMIT changed();
}

void JobForm::setShutsDown(bool does) {
    m_shutsDown = does;
    Q_EMIT changed();
}

void JobForm::setValues(const Setting& setting, const QString& text, const Json& before) {
    JobFile scratch = emptyJob();
    std::vector<Json> values;
    for (const QString& part : m_takesSweeps ? splitValues(setting, text) : QStringList{text}) {
        setFromText(scratch, setting, part, before);
        const Json& value = scratch.at(setting.key);
        if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
    if (values.size() > 1) {
        Sweep wider = m_sweep;
        wider[setting.key] = values;
        checkSweep(wider);
        m_sweep = std::move(wider);
    }
    m_job.set(setting.key, values.front());
}

void JobForm::enter(const std::string& key, const QString& text) {
    const Json before = m_job.values().value(key, Json());
    const bool isGiven = !text.trimmed().isEmpty();
    // A length in one unit takes the place of one in another.
    const auto lengths = {"train.quality", "train.epochs", "train.steps"};
    if (isGiven && std::ranges::count(lengths, key) > 0) {
        for (const char* other : lengths) forget(other);
    }
    // The earlier job's precision was chosen for its devices. A branch's checkpoint needs it, though.
    for (const char* fitted : {"train.precision", "train.base_precision", "train.products", "train.optimizer"}) {
        if (key == "parallel.devices" && !origin() && inherits(fitted)) forget(fitted);
    }
    forget(key);
    m_entered[key] = text;
    try {
        if (isGiven) setValues(findSetting(key), text.trimmed(), before);
    } catch (const InputError& error) {
        m_refusals[key] = error.message();
    }
    if (key.starts_with("model.")) Q_EMIT modelChosen();
    Q_EMIT changed();
}

void JobForm::adopt(Medium medium) {
    const Json before = m_job.values();
    const bool hadRefusals = !m_refusals.empty();
    for (const Setting& setting : allSettings()) {
        if (!setting.appliesTo(medium) && !setting.namesComponent()) forget(setting.key);
    }
    if (m_job.has("goal") && mediumOfGoal(m_job.at("goal")) != medium) {
        m_job.set("goal", usualGoal(medium));
        m_entered["goal"] = QString::fromStdString(usualGoal(medium));
    }
    if (std::exchange(m_medium, medium) != medium || m_job.values() != before || hadRefusals) Q_EMIT changed();
}

void JobForm::forget(const std::string& key) {
    m_job.erase(key);
    m_entered.erase(key);
    m_sweep.erase(key);
    m_inherited.erase(key);
    m_refusals.erase(key);
}

void JobForm::setPath(const std::string& key, const fs::path& path) {
    m_job.erase(key);
    if (!path.empty()) m_job.set(key, anchored(path));
}

void JobForm::placeOutput() {
    m_refusals.erase("output");
    const std::string dataName = path("data.path").stem().string();
    fs::path output = freeFolder(m_jobsFolder, dataName.empty() ? "job" : dataName);
    if (m_name.contains('/') || m_name.startsWith('.')) {
        m_refusals["output"] = {"job_name_invalid"};
    } else if (!m_name.isEmpty()) {
        output = m_jobsFolder / toPath(m_name);
        if (isTaken(output)) m_refusals["output"] = {"output_taken", {{"path", output.string()}}};
    }
    setPath("output", output);
}

void JobForm::announceModel() {
    Q_EMIT modelChosen();
    Q_EMIT changed();
}

JobFile JobForm::emptyJob() const {
    return JobFile(toPath(m_emptyFolder.path()));
}

QString JobForm::entered(const std::string& key) const {
    return m_entered.contains(key) ? m_entered.at(key) : QString();
}

std::optional<Message> JobForm::refusal(const std::string& key) const {
    if (!m_refusals.contains(key)) return std::nullopt;
    return m_refusals.at(key);
}

fs::path JobForm::path(const std::string& key) const {
    return m_job.values().value(key, "");
}

std::optional<JobForm::Origin> JobForm::origin() const {
    return m_origin && m_origin->model == path("model.path") ? m_origin : std::nullopt;
}

std::optional<double> JobForm::deadline() const try {
    return TimeLimit::from(m_job).deadline;
} catch (const InputError&) {
    return std::nullopt;  // The planner says what is wrong with it.
}

std::string JobForm::devices() const {
    return m_job.values().value("parallel.devices", "auto");
}

bool JobForm::isWhatIf() const try {
    return parseDevices(devices()).kind == DeviceRequest::Kind::Described;
} catch (const InputError&) {
    return false;  // The planner says what is wrong with it.
}

fs::path JobForm::write(JobFile job, const Runner& run) const {
    const JobFolder folder(job.at("output").get<std::string>());
    if (isTaken(folder.root())) throw InputError("output_taken", {{"path", folder.root().string()}});
    job.set("version", kJobFileVersion);
    makeFolder(folder.root());
    if (const std::optional<Origin> from = origin()) {
        const auto copy = [&] { copyCheckpoint(from->checkpoint, folder); };
        run ? run(copy) : copy();
    }
    writeFileAtomically(folder.jobFile(), job.toToml());
    return folder.root();
}

}  // namespace danlu
