#pragma once

#include "app/draft/job_form.h"
#include "app/draft/plan_series.h"
#include "app/model_library.h"

namespace danlu {

/// How each released model would fare with a form's goal and cards, on a dataset of the usual size.
class ModelSurvey : public QObject {
    Q_OBJECT

public:
    struct Outlook {
        bool fits = false;
        bool lacksRam = false;
        double seconds = 0;
    };

    ModelSurvey(EngineHost& host, const ModelLibrary& library, const JobForm& form);

    /// It has the engine plan only while a watcher lives.
    void surveyFor(const QObject* watcher);
    /// As planCall takes it.
    void planFor(const fs::path& deviceReport) { m_plans.planFor(deviceReport); }

    /// Those of the form's medium, or all if it has no goal. The preferred come first.
    [[nodiscard]] std::vector<ReleaseInfo> releases() const;
    /// Nothing until the planner has answered, or if it could not.
    [[nodiscard]] std::optional<Outlook> outlookOf(const std::string& release) const;
    /// The most preferred that ends overnight, or else the quickest that ends in two days. Empty if there is none, or
    /// while that is still open.
    [[nodiscard]] std::string recommended() const;

Q_SIGNALS:
    void changed();

private:
    [[nodiscard]] JobFile jobOn(const std::string& release) const;
    void ask();

    const ModelLibrary& m_library;
    const JobForm& m_form;
    PlanSeries m_plans;
    int m_watchers = 0;
};

}  // namespace danlu
