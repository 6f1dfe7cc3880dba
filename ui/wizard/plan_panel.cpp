#include "ui/wizard/plan_panel.h"

#include <QCheckBox>
#include <QGraphicsOpacityEffect>
#include <algorithm>

#include "app/format.h"
#include "app/jobs/plan_view.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "hardware/machine.h"
#include "job/settings.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/card_picker.h"
#include "ui/wizard/device_picker.h"
#include "ui/wizard/plan_verdict.h"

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

Facts::List choicesOf(const PlanReport& plan, std::int64_t diskFreeBytes) {
    Facts::List facts{{Tr::tr("Time per step"), Tr::tr("about %1").arg(formatDuration(plan.chosen.stepSeconds))}};
    for (const std::string& key : plannedKeys()) {
        const SettingValue value = choiceOf(plan.chosen, key);
        if (!value.isEmpty() && (key != "parallel.sequence" || plan.chosen.sequence != 1))
            facts.append({value.label(), value.described()});
    }
    facts.append({say(findSetting("train.precision").label()), QString::fromStdString(plan.precision)});
    if (const SettingValue base("train.base_precision", plan.basePrecision);
        base != "same" && !plan.basePrecision.empty())
        facts.append({base.label(), base.described()});
    if (const SettingValue products("train.products", plan.products); products == "8bit")
        facts.append({products.label(), products.described()});
    if (plan.chosen.hostBytes > 0) {
        facts.append(
            {Tr::tr("RAM"),
             Tr::tr("needs %1 · %2 free").arg(formatSize(plan.chosen.hostBytes), formatSize(plan.hostBudgetBytes))});
    }
    facts.append(
        {Tr::tr("Disk"), Tr::tr("needs %1 · %2 free").arg(formatSize(plan.diskBytes), formatSize(diskFreeBytes))});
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

QString sayIfAny(const std::optional<Message>& message) {
    return message ? say(*message) : QString();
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
    m_summary->setObjectName("plan-summary");
    m_stage->setObjectName("plan-stage");
    m_checkpointing->setObjectName("plan-checkpointing");
    m_recommendation = section(Tr::tr("Recommendation"), column({m_stage, m_checkpointing}, space::kTiny));
    m_why = section(Tr::tr("Why"), m_reasons);
    m_others = section(Tr::tr("Alternatives"), m_alternatives);
    QWidget* fold =
        group(column({m_facts, m_why, m_others, section(Tr::tr("Peak in each phase, without the reserve"), m_phases)},
                     space::kLarge));
    fold->hide();
    auto* unfold = new QCheckBox(Tr::tr("Show details"));
    unfold->setObjectName("plan-details");
    connect(unfold, &QCheckBox::toggled, fold, &QWidget::setVisible);
    m_details = group(
        column({m_advice, m_summary, m_memory, m_recommendation, m_release, m_speed, unfold, fold}, space::kMedium));
    m_details->setGraphicsEffect(new QGraphicsOpacityEffect(m_details));
    QLayout* cards = column({label(Tr::tr("Plan"), TextRole::Heading), new CardPicker(draft),
                             new DevicePicker(draft.form(), draft.host(), draft.machines())});
    QBoxLayout* content = column({cards, m_verdict, m_details, grow()}, space::kMedium);
    content->setContentsMargins(space::kMedium, space::kSmall, space::kMedium, space::kSmall);
    setLayout(column({card(column({scrolling(content)}), space::kTiny)}));
    draft.watch(this, [this] { refresh(); });
    refresh();
}

void PlanPanel::refresh() {
    const LivePlan& planning = m_draft.plan();
    showPlanVerdict(*m_verdict, m_draft);
    m_details->setVisible(planning.report().has_value());
    // A plan for earlier settings fades instead of vanishing, so that the panel does not jump while the user types.
    m_details->graphicsEffect()->setEnabled(planning.isWaiting() || !m_draft.form().refusals().empty());
    if (planning.report()) showPlan(*planning.report());
}

void PlanPanel::showPlan(const PlanReport& plan) {
    m_memory->setRanks(plan.ranks);
    m_summary->setText(plan.chosen.fits ? sayIfAny(plan.summary) : Tr::tr("Even the leanest plan needs this much:"));
    // Bars with room to spare would point at the cards, when it is the RAM that is short.
    m_summary->setVisible(!plan.chosen.lacksRam);
    m_memory->setVisible(!plan.chosen.lacksRam);
    m_stage->setText(sayIfAny(plan.stageReason));
    m_checkpointing->setText(sayIfAny(plan.checkpointingReason));
    m_recommendation->setVisible(plan.stageReason.has_value());
    m_speed->setText(plan.speed ? say(plan.speed->note) : QString());
    m_speed->setVisible(plan.chosen.fits);
    const auto there = m_draft.machine() != nullptr ? m_draft.machine()->hardware() : std::nullopt;
    m_facts->setFacts(choicesOf(plan, there ? there->diskFreeBytes : freeDiskBytes(m_draft.form().jobsFolder())));
    m_phases->setFacts(phasesOf(plan));
    // The starter sets its own stage.
    const bool isStarter = m_draft.form().path("model.path") == kStarter;
    m_release->setVisible(std::ranges::any_of(plannedKeys(), [&](const std::string& key) {
        return m_draft.form().fixes(key) && !(isStarter && key == "parallel.stage" && plan.chosen.stage == 3);
    }));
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
        if (!option.fits) continue;
        const QString pace = Tr::tr("%1 per step").arg(formatDuration(option.stepSeconds));
        QLayout* words = column({paragraph(differences(option, plan.chosen)), label(pace, TextRole::Caption)}, 0);
        QPushButton* use = button("use-alternative", Tr::tr("Use"),
                                  [this, values = option.settings()] { m_draft.form().apply(values); });
        use->setEnabled(!m_draft.plan().isWaiting());
        m_alternatives->addWidget(group(row({grow(words), use})));
    }
    m_others->setVisible(std::ranges::any_of(plan.alternatives, &PlanOption::fits));
}

}  // namespace danlu
