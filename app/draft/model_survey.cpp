#include "app/draft/model_survey.h"

#include <algorithm>

namespace danlu {

ModelSurvey::ModelSurvey(EngineHost& host, const ModelLibrary& library, const JobForm& form)
    : m_library(library), m_form(form), m_plans(host) {
    connect(&form, &JobForm::changed, this, &ModelSurvey::ask);
    connect(&form, &JobForm::cleared, &m_plans, &PlanSeries::forget);
    connect(&library, &ModelLibrary::releasesChanged, this, &ModelSurvey::ask);
    connect(&m_plans, &PlanSeries::answered, this, &ModelSurvey::changed);
}

void ModelSurvey::surveyFor(const QObject* watcher) {
    ++m_watchers;
    connect(watcher, &QObject::destroyed, this, [this] {
        --m_watchers;
        ask();
    });
    ask();
}

void ModelSurvey::ask() {
    std::vector<JobFile> jobs;
    if (m_watchers > 0) {
        for (const ReleaseInfo& release : releases()) jobs.push_back(jobOn(release.name));
    }
    m_plans.follow(std::move(jobs));
}

JobFile ModelSurvey::jobOn(const std::string& release) const {
    JobFile job = m_form.emptyJob();
    // No job has a hidden folder, so none lends this one its settings.
    job.set("output", (m_form.jobsFolder() / ".survey").string());
    job.set("model.path", release);
    for (const char* key : {"goal", "train.method", "parallel.devices", "parallel.host_memory"}) {
        if (m_form.fixes(key)) job.set(key, m_form.job().at(key));
    }
    return job;
}

std::vector<ReleaseInfo> ModelSurvey::releases() const {
    std::vector<ReleaseInfo> listed = m_library.listing().releases;
    if (m_form.fixes("goal"))
        std::erase_if(listed, [this](const ReleaseInfo& release) { return release.medium != m_form.medium(); });
    std::ranges::sort(listed, {},
                      [](const ReleaseInfo& each) { return std::tuple(each.medium, -each.preference, each.name); });
    return listed;
}

std::optional<ModelSurvey::Outlook> ModelSurvey::outlookOf(const std::string& release) const {
    const EngineAnswer<PlanReport>* answer = m_plans.answerFor(jobOn(release));
    if (answer == nullptr || !answer->report) return std::nullopt;
    const PlanReport& plan = *answer->report;
    return Outlook{plan.chosen.fits, plan.chosen.lacksRam, plan.forecast ? plan.forecast->time.total() : 0};
}

std::string ModelSurvey::recommended() const {
    constexpr double kNight = 10 * 3600;
    if (!m_form.fixes("goal")) return {};
    std::string quickest;
    double least = 48 * 3600;
    for (const ReleaseInfo& release : releases()) {
        if (release.preference == 0) break;
        if (m_plans.answerFor(jobOn(release.name)) == nullptr) return {};
        const std::optional<Outlook> outlook = outlookOf(release.name);
        if (!outlook || !outlook->fits) continue;
        if (outlook->seconds <= kNight) return release.name;
        if (outlook->seconds < least) std::tie(quickest, least) = std::tie(release.name, outlook->seconds);
    }
    return quickest;
}

}  // namespace danlu
