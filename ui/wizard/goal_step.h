#pragma once

#include <QButtonGroup>
#include <QWidget>

#include "app/draft/job_draft.h"

namespace danlu {

/// What to teach, or else another trainer's setup and what became of it.
class GoalStep : public QWidget {
public:
    explicit GoalStep(JobDraft& draft);

private:
    QLayout* buildGoals();
    QWidget* buildGoal(const std::string& goal, const QString& kind);
    QWidget* buildImport();

    JobDraft& m_draft;
    QButtonGroup* m_choices = new QButtonGroup(this);
};

}  // namespace danlu
