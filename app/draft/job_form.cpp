#include "app/draft/job_form.h"

#include "app/draft/setting_text.h"
#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/media.h"
#include "base/error.h"
#include "base/installation.h"
#include "hardware/device_request.h"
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
    m_job = JobFile(toPath(m_emptyFolder.path()));
    m_medium = mediumOfGoal(kCommonestGoal);
    m_entered.clear();
    m_refusals.clear();
    m_datasetKeys.clear();
    m_name.clear();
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
    load(std::move(values));
    if (keepsModel) adopt(medium);
}

void JobForm::apply(const Json& values) {
    for (const auto& [key, value] : values.items()) {
        try {
            m_job.set(key, value);
            m_entered[key] = textOf(findSetting(key), m_job.at(key));
            m_refusals.erase(key);
        } catch (const InputError& error) {
            m_refusals[key] = error.message();
        }
    }
    Q_EMIT changed();
}

void JobForm::applyToDataset(const Json& values) {
    for (const auto& entry : values.items()) m_datasetKeys.insert(entry.key());
    apply(values);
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

void JobForm::enter(const std::string& key, const QString& text) {
    m_entered[key] = text;
    m_refusals.erase(key);
    const Json before = m_job.values().value(key, Json());
    m_job.erase(key);
    // Steps would take precedence.
    if (key == "train.epochs" && !text.trimmed().isEmpty()) forget("train.steps");
    try {
        if (!text.trimmed().isEmpty()) setFromText(m_job, findSetting(key), text.trimmed(), before);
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

std::string JobForm::devices() const {
    return m_job.values().value("parallel.devices", "auto");
}

bool JobForm::isWhatIf() const try {
    return parseDevices(devices()).kind == DeviceRequest::Kind::Described;
} catch (const InputError&) {
    return false;  // The planner says what is wrong with it.
}

fs::path JobForm::write(const Runner& run) const {
    const JobFolder folder(path("output"));
    if (isTaken(folder.root())) throw InputError("output_taken", {{"path", folder.root().string()}});
    JobFile job = m_job;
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
