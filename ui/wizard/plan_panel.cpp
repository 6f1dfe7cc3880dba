#include "ui/wizard/plan_panel.h"

#include <QGraphicsOpacityEffect>
#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString nameOf(const std::string& key) {
    return say(findSetting(key).label());
}

QString differences(const PlanSummary::Option& option, const PlanSummary::Option& chosen) {
    QStringList parts;
    for (const std::string& key : plannedKeys()) {
        const Json value = option.settings.value(key, Json());
        if (value != chosen.settings.value(key, Json()))
            parts << Tr::tr("%1: %2").arg(nameOf(key), formatChoice(key, value));
    }
    return parts.join(" · ");
}

Facts::List choicesOf(const PlanSummary& plan) {
    Facts::List facts{{Tr::tr("Time per step"), Tr::tr("about %1").arg(formatDuration(plan.chosen.stepSeconds))}};
    for (const std::string& key : plannedKeys()) {
        const Json value = plan.chosen.settings.value(key, Json());
        if (!value.empty() && (key != "parallel.sequence" || value != 1))
            facts.append({nameOf(key), formatChoice(key, value)});
    }
    facts.append({nameOf("train.precision"), plan.precision});
    if (plan.hostBytes > 0) {
        facts.append({Tr::tr("RAM"),
                      Tr::tr("needs %1 · %2 free").arg(formatSize(plan.hostBytes), formatSize(plan.hostBudgetBytes))});
    }
    facts.append({Tr::tr("Disk"), formatSize(plan.diskBytes)});
    return facts;
}

Facts::List phasesOf(const PlanSummary& plan) {
    Facts::List facts;
    for (const auto& [phase, name] : {std::pair("encode_text", Tr::tr("Encoding captions")),
                                      {"encode_media", Tr::tr("Encoding samples")},
                                      {"train", Tr::tr("Training")},
                                      {"validation", Tr::tr("Validation")},
                                      {"preview", Tr::tr("Previews")},
                                      {"save", Tr::tr("Checkpoints")}}) {
        if (const auto bytes = plan.phases.value(phase, std::int64_t{0}); bytes > 0)
            facts.append({name, formatSize(bytes)});
    }
    return facts;
}

double countPreviews(const JobDraft& draft, double steps) {
    const auto number = [&](const char* key) {
        return draft.resolved(key) > 0 ? draft.resolved(key).get<double>() : 0;
    };
    if (number("preview.every") == 0) return 0;
    const double byEpochs = number("validation.epochs") > 0 ? number("train.epochs") / number("validation.epochs") : 0;
    return 1 + std::floor(steps / number("preview.every")) + std::floor(byEpochs);
}

QString describeTime(const PlanSummary& plan, const JobDraft& draft) {
    const Json steps = plan.steps > 0 ? Json(plan.steps) : draft.resolved("train.steps");
    if (!steps.is_number())
        return Tr::tr("It fits. Estimated time per step: %1.").arg(formatDuration(plan.chosen.stepSeconds));
    const int left = std::max(0, steps.get<int>() - draft.origin().value_or(JobDraft::Origin()).step);
    const double seconds = (plan.chosen.stepSeconds * left) + (countPreviews(draft, left) * plan.previewSeconds);
    return Tr::tr("It fits. Estimated time for %1 steps: %2.").arg(formatValue(left), formatDuration(seconds));
}

}  // namespace

PlanPanel::PlanPanel(JobDraft& draft) : m_draft(draft), m_advice(column({})), m_alternatives(column({})) {
    m_reasons->setObjectName("plan-reasons");
    m_reasons->setTextFormat(Qt::RichText);
    m_release = button("release-plan", Tr::tr("Let Danlu choose these"), [this] {
        for (const std::string& key : plannedKeys()) m_draft.enter(key, {});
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
    connect(&draft, &JobDraft::changed, this, &PlanPanel::refresh);
    refresh();
}

void PlanPanel::refresh() {
    const JobDraft::Planning& planning = m_draft.planning();
    showVerdict();
    m_details->setVisible(planning.plan.has_value());
    // A plan for earlier settings fades instead of vanishing, so that the panel does not jump while the user types.
    m_details->graphicsEffect()->setEnabled(planning.waiting || !m_draft.refusals().empty());
    if (planning.plan) showPlan(*planning.plan);
}

void PlanPanel::showVerdict() {
    const JobDraft::Planning& planning = m_draft.planning();
    if (!m_draft.refusals().empty()) {
        m_verdict->setMessage(Tone::Danger, say(m_draft.refusals().begin()->second));
    } else if (planning.error) {
        m_verdict->setMessage(Tone::Danger, say(*planning.error));
    } else if (planning.waiting || !planning.plan) {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Working out what fits..."));
    } else if (!planning.plan->chosen.fits) {
        m_verdict->setMessage(Tone::Danger, m_draft.medium() == Medium::Video
                                                ? Tr::tr("This job does not fit. Try fewer frames or a smaller size.")
                                                : Tr::tr("This job does not fit. Try a LoRA, or more devices."));
    } else {
        m_verdict->setMessage(Tone::Success, describeTime(*planning.plan, m_draft));
    }
}

void PlanPanel::showPlan(const PlanSummary& plan) {
    m_memory->setRanks(plan.ranks);
    m_factsTitle->setText(plan.chosen.fits ? Tr::tr("Recommendation") : Tr::tr("The leanest plan"));
    m_facts->setFacts(choicesOf(plan));
    m_phases->setFacts(phasesOf(plan));
    m_release->setVisible(
        std::ranges::any_of(plannedKeys(), [this](const std::string& key) { return m_draft.fixes(key); }));
    QString reasons;
    for (const Message& reason : plan.reasons) {
        if (std::ranges::count(plan.advice, reason, &PlanSummary::Advice::reason) > 0) continue;
        reasons += "<p style='margin:4px 0'>" + say(reason).toHtmlEscaped() + "</p>";
    }
    m_reasons->setText(reasons);
    m_why->setVisible(plan.chosen.fits);  // Or else the verdict and the advice have said it all.
    showAdvice(plan);
    showAlternatives(plan);
}

void PlanPanel::showAdvice(const PlanSummary& plan) {
    clearLayout(*m_advice);
    for (const auto& [settings, reason] : plan.advice) {
        QPushButton* apply =
            button("apply-advice", Tr::tr("Apply"), [this, values = settings] { m_draft.apply(values); });
        apply->setEnabled(!m_draft.planning().waiting);
        m_advice->addWidget(group(row({grow(paragraph(say(reason))), apply})));
    }
}

void PlanPanel::showAlternatives(const PlanSummary& plan) {
    clearLayout(*m_alternatives);
    for (const PlanSummary::Option& option : plan.alternatives) {
        const QString pace =
            option.fits ? Tr::tr("%1 per step").arg(formatDuration(option.stepSeconds)) : Tr::tr("does not fit");
        QLayout* words = column({paragraph(differences(option, plan.chosen)), label(pace, TextRole::Caption)}, 0);
        QPushButton* use =
            button("use-alternative", Tr::tr("Use"), [this, values = option.settings] { m_draft.apply(values); });
        use->setEnabled(option.fits && !m_draft.planning().waiting);
        m_alternatives->addWidget(group(row({grow(words), use})));
    }
    m_others->setVisible(!plan.alternatives.empty());
}

}  // namespace danlu
