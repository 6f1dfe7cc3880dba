#pragma once

#include <QBoxLayout>
#include <QWidget>

#include "app/draft/job_draft.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"
#include "ui/widgets/memory_stack.h"

namespace danlu {

/// Whether the draft fits, the memory that each device needs, and the planner's choices with their reasons.
class PlanPanel : public QWidget {
public:
    explicit PlanPanel(JobDraft& draft);

private:
    void refresh();
    void showPlan(const PlanReport& plan);
    void showAdvice(const PlanReport& plan);
    void showAlternatives(const PlanReport& plan);

    JobDraft& m_draft;
    Banner* m_verdict = new Banner("plan-verdict");
    QBoxLayout* m_advice = nullptr;
    MemoryStack* m_memory = new MemoryStack;
    Facts* m_facts = new Facts("plan-facts");
    Facts* m_phases = new Facts("plan-phases");
    QLabel* m_reasons = paragraph({}, TextRole::Muted);
    QPushButton* m_release = nullptr;
    QBoxLayout* m_alternatives = nullptr;
    QLabel* m_summary = paragraph({}, TextRole::Strong);
    QLabel* m_stage = paragraph({}, TextRole::Muted);
    QLabel* m_checkpointing = paragraph({}, TextRole::Muted);
    QLabel* m_speed = paragraph({}, TextRole::Caption);
    QWidget* m_recommendation = nullptr;
    QWidget* m_why = nullptr;
    QWidget* m_others = nullptr;
    QWidget* m_details = nullptr;
};

}  // namespace danlu
