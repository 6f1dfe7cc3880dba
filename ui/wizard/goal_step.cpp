#include "ui/wizard/goal_step.h"

#include <QButtonGroup>
#include <QFileDialog>

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/option_card.h"

namespace danlu {
namespace {

/// The first row holds the goals of video models.
constexpr int kGoalColumns = 3;

QString aboutGoal(const std::string& goal) {
    if (goal == "style")
        return Tr::tr("A look: a way of drawing, a film stock, a kind of light. Show it on many different subjects.");
    if (goal == "subject")
        return Tr::tr("One person, character or object. Show it from many sides; still images work too.");
    if (goal == "motion")
        return Tr::tr("A movement, an effect or a camera move. Use clips that show it from start to end.");
    if (goal == "voice")
        return Tr::tr("How someone sounds and speaks. Use clean recordings, each with its transcript.");
    if (goal == "text") return Tr::tr("How a language model replies or writes. Use conversations or plain documents.");
    return Tr::tr("No preset: the model's usual settings, or those that you import.");
}

QString describeImport(const SetupImport::State& import) {
    QStringList lines;
    for (const Message& note : import.notes) lines << "•  " + say(note);
    return lines.join('\n');
}

}  // namespace

GoalStep::GoalStep(JobDraft& draft) : m_draft(draft) {
    QLayout* question =
        column({label(Tr::tr("What do you want to teach the model?"), TextRole::Heading),
                label(Tr::tr("Your answer fills in the training settings. You can change each of them later."),
                      TextRole::Muted)},
               0);
    setLayout(column({question, grow(scrolling(column({buildGoals(), buildImport(), grow()}, space::kMedium)))},
                     space::kMedium));
}

QLayout* GoalStep::buildGoals() {
    auto* grid = new QGridLayout;
    grid->setHorizontalSpacing(space::kMedium);
    grid->setVerticalSpacing(space::kSmall);
    grid->addWidget(label(Tr::tr("For a video model"), TextRole::Strong), 0, 0);
    grid->addWidget(label(Tr::tr("For other models"), TextRole::Strong), 2, 0);
    auto* choices = new QButtonGroup(this);
    std::vector<std::string> goals = findSetting("goal").choices;
    goals.emplace_back();
    for (const std::string& goal : goals) {
        const QString value = QString::fromStdString(goal);
        QRadioButton* choice =
            option("goal-" + value, goal.empty() ? Tr::tr("Something else") : formatChoice("goal", goal));
        choices->addButton(choice);
        const int index = static_cast<int>(choices->buttons().size()) - 1;
        grid->addWidget(optionCard(choice, column({paragraph(aboutGoal(goal), TextRole::Muted), grow()})),
                        1 + (index / kGoalColumns * 2), index % kGoalColumns);
        grid->setColumnStretch(index % kGoalColumns, 1);
        connect(choice, &QRadioButton::clicked, this, [this, goal] { m_draft.form().chooseGoal(goal); });
        const auto follow = [this, choice, value] { choice->setChecked(m_draft.form().entered("goal") == value); };
        connect(&m_draft.form(), &JobForm::changed, choice, follow);
        follow();
    }
    return grid;
}

QWidget* GoalStep::buildImport() {
    QPushButton* choose = button("import-setup", Tr::tr("Import a setup..."), [this] {
        const QString file =
            QFileDialog::getOpenFileName(window(), Tr::tr("Choose a config or a saved training command"));
        if (!file.isEmpty()) m_draft.setupImport().start(toPath(file));
    });
    auto* verdict = new Banner("import-verdict");
    QLabel* report = paragraph({}, TextRole::Muted);
    report->setObjectName("import-report");
    const auto follow = [this, verdict, report] {
        const SetupImport::State& import = m_draft.setupImport().state();
        report->setText(describeImport(import));
        report->setHidden(import.notes.empty());
        if (import.waiting) {
            verdict->setMessage(Tone::Neutral, Tr::tr("Reading the setup..."));
        } else if (import.error) {
            verdict->setMessage(Tone::Danger, say(*import.error));
        } else {
            verdict->setMessage(Tone::Success,
                                import.format.empty() ? QString() : say({"import.read", {{"format", import.format}}}));
        }
    };
    QLayout* words = column({label(Tr::tr("Coming from another trainer?"), TextRole::Strong),
                             paragraph(Tr::tr("Bring a DeepSpeed or Open-Sora config, or a saved DiffSynth or "
                                              "FastVideo command. It is read, never run."),
                                       TextRole::Muted)},
                            0);
    QWidget* whole = card(column({row({grow(words), choose}), verdict, report}));
    connect(&m_draft.setupImport(), &SetupImport::changed, this, follow);
    follow();
    return whole;
}

}  // namespace danlu
