#include "app/draft/job_draft.h"

#include <algorithm>

#include "app/jobs/plan_view.h"
#include "app/media.h"
#include "base/installation.h"
#include "job/course/first_part.h"

namespace danlu {

JobDraft::JobDraft(EngineHost& host, ModelLibrary& library, fs::path jobsFolder)
    : m_library(library),
      m_form(std::move(jobsFolder)),
      m_model(host),
      m_plan(host),
      m_import(host, m_form),
      m_dataset(host) {
    connect(&m_form, &JobForm::changed, this, &JobDraft::replan);
    connect(&m_form, &JobForm::modelChosen, this, [this] { m_model.inspect(m_form.job()); });
    connect(&m_form, &JobForm::dataChosen, this, [this] { m_dataset.open(m_form.path("data.path")); });
    connect(&m_model, &ModelInspection::changed, this, &JobDraft::adoptModelsMedium);
    connect(&library, &ModelLibrary::releasesChanged, this, &JobDraft::adoptModelsMedium);
    connect(&library, &ModelLibrary::downloaded, this, &JobDraft::recheckModel);
    connect(&m_dataset, &DatasetModel::edited, this, &JobDraft::replan);
    connect(&m_dataset, &DatasetModel::chosen, &m_form, &JobForm::applyToDataset);
    replan();
}

void JobDraft::replan() {
    m_dataset.setJob(m_form.job());
    m_plan.follow(m_form.job(), !m_form.refusals().empty());
}

void JobDraft::adoptModelsMedium() {
    // The catalogue knows the medium of a release that has not been downloaded.
    const ReleaseInfo* release = m_library.findRelease(m_form.path("model.path"));
    if (const auto medium = release != nullptr && release->medium ? release->medium : m_model.medium())
        m_form.adopt(*medium);
}

void JobDraft::recheckModel() {
    if (m_model.passed()) return;
    m_model.inspect(m_form.job());
    replan();
}

void JobDraft::adoptDataset(const DatasetModel& dataset) {
    if (m_form.medium() != dataset.medium()) m_form.chooseGoal(usualGoal(dataset.medium()));
    m_form.chooseData(dataset.path());
    m_dataset.adoptChoicesOf(dataset);
}

void JobDraft::watch(const QObject* receiver, const std::function<void()>& refresh) const {
    // Every change of the form reaches the plan, which then signals too.
    connect(&m_plan, &LivePlan::changed, receiver, refresh);
    connect(&m_model, &ModelInspection::changed, receiver, refresh);
    connect(&m_library, &ModelLibrary::releasesChanged, receiver, refresh);
}

SettingValue JobDraft::resolved(const std::string& key) const {
    if (m_form.fixes(key)) return SettingValue::among(m_form.job().values(), key);
    const std::optional<PlanReport>& plan = m_plan.report();
    if (!plan) return m_model.defaultOf(key);
    if (std::ranges::count(plannedKeys(), key) > 0) return choiceOf(plan->chosen, key);
    return plan->job ? SettingValue::among(*plan->job, key) : SettingValue(key);
}

std::vector<std::string> JobDraft::choicesOf(const Setting& setting) const {
    if (setting.kind != SettingKind::ModelChoice) return setting.choices;
    std::vector<TrainablePart> parts;
    // The catalogue knows the parts of a release that has not been downloaded.
    if (const ReleaseInfo* release = m_library.findRelease(m_form.path("model.path"))) parts = release->trainableParts;
    if (const std::optional<ModelReport>& report = m_model.report()) parts = report->trainableParts;
    std::vector<std::string> names;
    std::ranges::transform(parts, std::back_inserter(names), &TrainablePart::name);
    if (!parts.empty() && !parts.front().next.empty()) names.emplace_back(kBothParts);
    return names;
}

std::vector<std::string> JobDraft::modelKeysToShow() const {
    Json mentioned = m_form.job().values();
    if (const std::optional<ModelReport>& report = m_model.report()) {
        for (const auto& need : report->needs) mentioned[std::string(kComponentPrefix) + need.first] = nullptr;
    }
    std::vector<std::string> keys;
    for (const Setting& setting : settingsWith(mentioned)) {
        const std::string& key = setting.key;
        if (key.starts_with("model.") && key != "model.path" && (m_model.needs(key) || m_form.fixes(key)))
            keys.push_back(key);
    }
    return keys;
}

std::optional<JobDraft::Estimate> JobDraft::estimate() const {
    const std::optional<PlanReport>& plan = m_plan.report();
    if (!plan || !plan->forecast || !plan->steps) return std::nullopt;
    const auto total = static_cast<int>(*plan->steps);
    const int steps = std::max(0, total - m_form.origin().value_or(JobForm::Origin()).step);
    return Estimate{steps, plan->forecast->time.total() * steps / total};
}

bool JobDraft::canPlan() const {
    const fs::path model = m_form.path("model.path");
    return m_model.passed() || m_plan.report() || (!model.empty() && model.is_relative() && model != kStarter);
}

bool JobDraft::canStart() const {
    return m_form.refusals().empty() && m_plan.fits() && !m_form.isWhatIf() && m_model.passed() &&
           m_form.fixes("data.path");
}

}  // namespace danlu
