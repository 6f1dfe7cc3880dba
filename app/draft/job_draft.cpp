#include "app/draft/job_draft.h"

#include <algorithm>
#include <chrono>

#include "app/draft/setting_text.h"
#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/media.h"
#include "base/error.h"
#include "base/installation.h"
#include "hardware/devices.h"
#include "job/job_folder.h"
#include "job/settings.h"

namespace danlu {
namespace {

/// Long enough that typing a number asks for one plan, not one for each digit.
constexpr std::chrono::milliseconds kTypingPause{350};

}  // namespace

JobDraft::JobDraft(fs::path jobsFolder) : m_jobsFolder(std::move(jobsFolder)) {
    for (QTimer* pause : {&m_pause, &m_inspectionPause}) {
        pause->setSingleShot(true);
        pause->setInterval(kTypingPause);
    }
    connect(&m_inspectionPause, &QTimer::timeout, this, &JobDraft::inspect);
    connect(&m_pause, &QTimer::timeout, this, &JobDraft::askForPlan);
    connect(&m_dataset, &DatasetModel::scanChanged, this, &JobDraft::changed);
    connect(&m_dataset, &DatasetModel::edited, this, &JobDraft::schedulePlan);
    connect(&m_dataset, &DatasetModel::chosen, this, &JobDraft::apply);
    startOver();
}

void JobDraft::startOver() {
    clear();
    enter("goal", "style");
}

void JobDraft::clear() {
    // Rooted in a folder of its own, where no folder named "starter" can hide the built-in dataset.
    m_job = JobFile(toPath(m_scratch.path()));
    m_medium = Medium::Video;
    m_entered.clear();
    m_refusals.clear();
    m_name.clear();
    m_origin.reset();
    m_importer.cancel();
    m_import = {};
    chooseModel({});
    chooseData({});
}

void JobDraft::load(Json values) {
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
    checkModel();
}

void JobDraft::branch(Json values, const fs::path& checkpoint, int step, bool isLast) {
    if (isLast && (values.contains("train.steps") || !values.contains("train.epochs"))) {
        values["train.steps"] = 2 * step;
    } else if (isLast) {
        values["train.epochs"] = 2 * values.at("train.epochs").get<int>();
    }
    load(std::move(values));
    m_origin = Origin{checkpoint, step, path("model.path")};
}

std::optional<JobDraft::Origin> JobDraft::origin() const {
    return m_origin && m_origin->model == path("model.path") ? m_origin : std::nullopt;
}

void JobDraft::importSetup(const fs::path& file) {
    m_import = {.waiting = true};
    m_importer.ask({"import", toQString(fs::absolute(file))},
                   [this](const EngineAnswer& answer) { receiveImport(answer); });
    Q_EMIT changed();
}

void JobDraft::receiveImport(const EngineAnswer& answer) {
    if (answer.error) {
        m_import = {.error = answer.error};
    } else {
        Json values = answer.value.value("job", Json::object());
        // A DeepSpeed config names neither.
        for (const char* key : {"model.path", "data.path"}) {
            if (m_job.has(key)) values.emplace(key, m_job.at(key));
        }
        const Medium medium = m_medium;
        const bool keepsModel = values.value("model.path", "") == path("model.path");
        load(values);
        if (keepsModel) adopt(medium);
        m_import = {.format = answer.value.value("format", ""),
                    .notes = answer.value.value("notes", std::vector<Message>())};
        for (const Json& omission : answer.value.value("omitted", Json::array()))
            m_import.notes.push_back({"import.omitted", omission});
    }
    Q_EMIT changed();
}

void JobDraft::apply(const Json& values) {
    for (const auto& [key, value] : values.items()) {
        try {
            m_job.set(key, value);
            m_entered[key] = textOf(findSetting(key), m_job.at(key));
            m_refusals.erase(key);
        } catch (const InputError& error) {
            m_refusals[key] = error.message();
        }
    }
    schedulePlan();
}

void JobDraft::chooseModel(const fs::path& path) {
    // The starter would fit without sharding, but it is there to show sharded training at work.
    if (path == kStarter) {
        enter("parallel.stage", "3");
    } else if (this->path("model.path") == kStarter) {
        enter("parallel.stage", {});
    }
    // The components and the variant belong to the model that they were chosen for.
    for (const Setting& setting : allSettings()) {
        if (setting.key.starts_with("model.")) forget(setting.key);
    }
    if (path == kStarter) adopt(Medium::Video);
    setPath("model.path", path);
    m_planning.plan.reset();
    checkModel();
}

void JobDraft::chooseGoal(const std::string& goal) {
    if (!goal.empty() && mediumOfGoal(goal) != m_medium) {
        chooseModel({});
        if (path("data.path") == kStarter) chooseData({});
        adopt(mediumOfGoal(goal));
    }
    enter("goal", QString::fromStdString(goal));
}

void JobDraft::chooseRelease(const std::string& name) {
    chooseModel({});
    m_job.set("model.path", name);
    checkModel();
    adoptModelsMedium();
    askForReleases();
}

void JobDraft::forget(const std::string& key) {
    m_job.erase(key);
    m_entered.erase(key);
    m_refusals.erase(key);
}

void JobDraft::adopt(Medium medium) {
    const Json before = m_job.values();
    const bool hadRefusals = !m_refusals.empty();
    for (const Setting& setting : allSettings()) {
        if (!setting.appliesTo(medium)) forget(setting.key);
    }
    if (m_job.has("goal") && mediumOfGoal(m_job.at("goal")) != medium) {
        m_job.set("goal", usualGoal(medium));
        m_entered["goal"] = QString::fromStdString(usualGoal(medium));
    }
    if (std::exchange(m_medium, medium) != medium || m_job.values() != before || hadRefusals) schedulePlan();
}

void JobDraft::adoptModelsMedium() {
    Json name = m_model.facts.value("geometry", Json::object()).value("medium", Json());
    for (const Json& release : m_releases) {
        if (path("model.path") == release.value("name", "")) name = release.value("medium", name);
    }
    if (const std::optional<Medium> medium = mediumNamed(name)) adopt(*medium);
}

void JobDraft::checkModel() {
    m_model = {.waiting = m_job.has("model.path")};
    m_inspection.cancel();
    m_inspectionPause.stop();
    if (m_model.waiting) m_inspectionPause.start();
    schedulePlan();
}

void JobDraft::inspect() {
    QStringList arguments{"inspect", toQString(path("model.path"))};
    for (const auto& [key, value] : m_job.values().items()) {
        if (key.starts_with("model.") && key != "model.path")
            arguments << "--set" << QString::fromStdString(key + "=" + toLine(value));
    }
    m_inspection.ask(arguments, [this](const EngineAnswer& answer) {
        m_model = {.facts = answer.value, .error = answer.error};
        if (answer.value.contains("problem")) m_model.error = answer.value.at("problem").get<Message>();
        adoptModelsMedium();
        Q_EMIT changed();
    });
}

void JobDraft::askForReleases() {
    m_catalogue.ask({"models"}, [this](const EngineAnswer& answer) {
        const Json releases = answer.value.value("releases", Json::array());
        if (std::exchange(m_releases, releases) == releases) return;
        adoptModelsMedium();
        Q_EMIT releasesChanged();
    });
}

void JobDraft::chooseData(const fs::path& path) {
    const fs::path before = this->path("data.path");
    setPath("data.path", path);
    // Another dataset would be misread in this one's encoding, without a word.
    if (this->path("data.path") != before) {
        for (const auto& choice : m_dataset.choices().items()) forget(choice.key());
    }
    m_planning.plan.reset();
    placeOutput();
    schedulePlan();
    m_dataset.open(this->path("data.path"));
}

void JobDraft::chooseOutput(const fs::path& jobsFolder, const QString& name) {
    m_jobsFolder = jobsFolder;
    m_name = name.trimmed();
    placeOutput();
    schedulePlan();
}

void JobDraft::setPath(const std::string& key, const fs::path& path) {
    m_job.erase(key);
    if (!path.empty()) m_job.set(key, anchored(path));
}

void JobDraft::placeOutput() {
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

void JobDraft::enter(const std::string& key, const QString& text) {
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
    key.starts_with("model.") ? checkModel() : schedulePlan();
}

QString JobDraft::entered(const std::string& key) const {
    return m_entered.contains(key) ? m_entered.at(key) : QString();
}

std::optional<Message> JobDraft::refusal(const std::string& key) const {
    if (!m_refusals.contains(key)) return std::nullopt;
    return m_refusals.at(key);
}

Json JobDraft::resolved(const std::string& key) const {
    if (m_job.has(key)) return m_job.at(key);
    if (m_planning.plan) return m_planning.plan->settings.value(key, Json());
    return m_model.facts.value("defaults", Json::object()).value(key, findSetting(key).fallback);
}

fs::path JobDraft::path(const std::string& key) const {
    return m_job.values().value(key, "");
}

std::string JobDraft::devices() const {
    return m_job.values().value("parallel.devices", "auto");
}

bool JobDraft::canPlan() const {
    return m_model.passed() || m_planning.plan ||
           (m_job.has("model.path") && path("model.path").is_relative() && path("model.path") != kStarter);
}

bool JobDraft::canStart() const {
    const auto& [waiting, plan, error] = m_planning;
    return m_refusals.empty() && !waiting && !error && plan && plan->chosen.fits && !isWhatIf() && m_model.passed() &&
           m_job.has("data.path");
}

bool JobDraft::isWhatIf() const {
    try {
        return std::ranges::count(selectDevices(devices(), {}), RankDevice::Kind::Described, &RankDevice::kind) > 0;
    } catch (const InputError&) {
        return false;  // It names real cards, or else the planner says what is wrong with it.
    }
}

fs::path JobDraft::write(const std::function<void(const std::function<void()>&)>& run) const {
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

void JobDraft::schedulePlan() {
    m_dataset.setJob(m_job);
    m_planner.cancel();
    m_pause.stop();
    m_planning.error.reset();
    m_planning.waiting = m_job.has("model.path") && m_refusals.empty();
    if (m_planning.waiting) m_pause.start();
    Q_EMIT changed();
}

void JobDraft::askForPlan() {
    const QString file = m_scratch.filePath("job.toml");
    try {
        if (!m_scratch.isValid()) makeFolder(fs::temp_directory_path());
        writeFileAtomically(toPath(file), m_job.toToml());
    } catch (const std::exception& error) {
        receivePlan({.error = describe(error)});
        return;
    }
    m_planner.ask({"plan", file, "--queued"}, [this](const EngineAnswer& answer) { receivePlan(answer); });
}

void JobDraft::receivePlan(const EngineAnswer& answer) {
    m_planning = {.error = answer.error};
    try {
        if (answer.value.contains("fits")) m_planning.plan = readPlan(answer.value);
    } catch (const Json::exception& error) {
        m_planning.error = describe(error);
    }
    Q_EMIT changed();
}

}  // namespace danlu
