#include "ui/wizard/plan_panel.h"

#include <QGraphicsOpacityEffect>
#include <algorithm>

#include "app/format.h"
#include "app/jobs/plan_view.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString differences(const PlanOption& option, const PlanOption& chosen) {
    QStringList parts;
    for (const std::string& key : plannedKeys()) {
        if (const SettingValue value = choiceOf(option, key); value != choiceOf(chosen, key))
            parts << Tr::tr("%1: %2").arg(value.label(), value.described());
    }
    return parts.join(" · ");
}

Facts::List choicesOf(const PlanReport& plan) {
    Facts::List facts{{Tr::tr("Time per step"), Tr::tr("about %1").arg(formatDuration(plan.chosen.stepSeconds))}};
    for (const std::string& key : plannedKeys()) {
        const SettingValue value = choiceOf(plan.chosen, key);
        if (!value.isEmpty() && (key != "parallel.sequence" || plan.chosen.sequence != 1))
            facts.append({value.label(), value.described()});
    }
    facts.append({say(findSetting("train.precision").label()), QString::fromStdString(plan.precision)});
    if (plan.chosen.hostBytes > 0) {
        facts.append(
            {Tr::tr("RAM"),
             Tr::tr("needs %1 · %2 free").arg(formatSize(plan.chosen.hostBytes), formatSize(plan.hostBudgetBytes))});
    }
    facts.append({Tr::tr("Disk"), formatSize(plan.diskBytes)});
    return facts;
}

Facts::List phasesOf(const PlanReport& plan) {
    Facts::List facts;
    for (const auto& [phase, name] : {std::pair("encode_text", Tr::tr("Encoding captions")),
                                      {"encode_media", Tr::tr("Encoding samples")},
                                      {"train", Tr::tr("Training")},
                                      {"validation", Tr::tr("Validation")},
                                      {"preview", Tr::tr("Previews")},
                                      {"save", Tr::tr("Checkpoints")}}) {
        const auto peaks = plan.phases.find(phase);
        if (peaks == plan.phases.end() || peaks->second.empty()) continue;
        if (const std::int64_t bytes = std::ranges::max(peaks->second); bytes > 0)
            facts.append({name, formatSize(bytes)});
    }
    return facts;
}

QString describeTime(const PlanReport& plan, const std::optional<JobDraft::Estimate>& estimate) {
    if (!estimate) return Tr::tr("It fits. Estimated time per step: %1.").arg(formatDuration(plan.chosen.stepSeconds));
    return Tr::tr("It fits. Estimated time for %1 steps: %2.")
        .arg(QString::number(estimate->steps), formatDuration(estimate->seconds));
}

}  // namespace

PlanPanel::PlanPanel(JobDraft& draft) : m_draft(draft), m_advice(column({})), m_alternatives(column({})) {
    m_reasons->setObjectName("plan-reasons");
    m_reasons->setTextFormat(Qt::RichText);
    m_release = button("release-plan", Tr::tr("Let Danlu choose these"), [this] {
        for (const std::string& key : plannedKeys()) m_draft.form().enter(key, {});
    });
    m_release->setToolTip(Tr::tr("Clears the memory settings that you or an imported setup fixed."));
    const auto section = [](const QString& title, Cell content) {
        return group(column({label(title, TextRole::Strong), content}, space::kTiny));
    };
    m_why = section(Tr::tr("Why"), m_reasons);
    m_others = section(Tr::tr("Alternatives"), m_alternatives);
    m_details = group(column({m_advice, section(Tr::tr("Memory needed on each device"), m_memory),
                              column({m_factsTitle, column({m_facts, m_release})}, space::kTiny), m_why, m_others,
                              section(Tr::tr("Peak in each phase, without the reserve"), m_phases)},
                             space::kLarge));
    m_details->setGraphicsEffect(new QGraphicsOpacityEffect(m_details));
    QBoxLayout* content =
        column({label(Tr::tr("Plan"), TextRole::Heading), m_verdict, m_details, grow()}, space::kMedium);
    content->setContentsMargins(space::kMedium, space::kMedium, space::kMedium, space::kMedium);
    setLayout(column({card(column({scrolling(content)}), space::kTiny)}));
    connect(&draft.plan(), &LivePlan::changed, this, &PlanPanel::refresh);
    refresh();
}

void PlanPanel::refresh() {
    const LivePlan& planning = m_draft.plan();
    showVerdict();
    m_details->setVisible(planning.report().has_value());
    // A plan for earlier settings fades instead of vanishing, so that the panel does not jump while the user types.
    m_details->graphicsEffect()->setEnabled(planning.isWaiting() || !m_draft.form().refusals().empty());
    if (planning.report()) showPlan(*planning.report());
}

void PlanPanel::showVerdict() {
    const LivePlan& planning = m_draft.plan();
    if (!m_draft.form().refusals().empty()) {
        m_verdict->setMessage(Tone::Danger, say(m_draft.form().refusals().begin()->second));
    } else if (planning.error()) {
        m_verdict->setMessage(Tone::Danger, say(*planning.error()));
    } else if (planning.isWaiting() || !planning.report()) {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Working out what fits..."));
    } else if (!planning.report()->chosen.fits) {
        m_verdict->setMessage(Tone::Danger, presentationOf(m_draft.form().medium()).wizard.misfitAdvice);
    } else {
        m_verdict->setMessage(Tone::Success, describeTime(*planning.report(), m_draft.estimate()));
    }
}

void PlanPanel::showPlan(const PlanReport& plan) {
    m_memory->setRanks(plan.ranks);
    m_factsTitle->setText(plan.chosen.fits ? Tr::tr("Recommendation") : Tr::tr("The leanest plan"));
    m_facts->setFacts(choicesOf(plan));
    m_phases->setFacts(phasesOf(plan));
    m_release->setVisible(
        std::ranges::any_of(plannedKeys(), [this](const std::string& key) { return m_draft.form().fixes(key); }));
    QString reasons;
    for (const Message& reason : plan.reasons) {
        if (std::ranges::count(plan.advice, reason, &PlanAdvice::reason) > 0) continue;
        reasons += "<p style='margin:4px 0'>" + say(reason).toHtmlEscaped() + "</p>";
    }
    m_reasons->setText(reasons);
    m_why->setVisible(plan.chosen.fits);  // Or else the verdict and the advice have said it all.
    showAdvice(plan);
    showAlternatives(plan);
}

void PlanPanel::showAdvice(const PlanReport& plan) {
    clearLayout(*m_advice);
    for (const auto& [settings, reason] : plan.advice) {
        QPushButton* apply =
            button("apply-advice", Tr::tr("Apply"), [this, values = settings] { m_draft.form().apply(values); });
        apply->setEnabled(!m_draft.plan().isWaiting());
        m_advice->addWidget(group(row({grow(paragraph(say(reason))), apply})));
    }
}

void PlanPanel::showAlternatives(const PlanReport& plan) {
    clearLayout(*m_alternatives);
    for (const PlanOption& option : plan.alternatives) {
        const QString pace =
            option.fits ? Tr::tr("%1 per step").arg(formatDuration(option.stepSeconds)) : Tr::tr("does not fit");
        QLayout* words = column({paragraph(differences(option, plan.chosen)), label(pace, TextRole::Caption)}, 0);
        QPushButton* use = button("use-alternative", Tr::tr("Use"),
                                  [this, values = option.settings()] { m_draft.form().apply(values); });
        use->setEnabled(option.fits && !m_draft.plan().isWaiting());
        m_alternatives->addWidget(group(row({grow(words), use})));
    }
    m_others->setVisible(!plan.alternatives.empty());
}

}  // namespace danlu
