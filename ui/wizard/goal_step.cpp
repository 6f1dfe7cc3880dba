#include "ui/wizard/goal_step.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/draft_menu.h"
#include "ui/wizard/option_card.h"
#include "ui/wizard/settings/setting_field.h"

namespace danlu {
namespace {

QString aboutGoal(const std::string& goal) {
    if (goal == "style") return Tr::tr("A way of drawing, a film stock, a kind of light. Show it on many subjects.");
    if (goal == "subject")
        return Tr::tr("One person, character or object. Show it from many sides; still images work too.");
    if (goal == "motion")
        return Tr::tr("A movement, an effect or a camera move. Use clips that show it from start to end.");
    if (goal == "image_style")
        return Tr::tr("A way of drawing or photographing. Show it on 20 to 50 different subjects.");
    if (goal == "image_subject")
        return Tr::tr("One person, character or object, in 15 to 30 pictures from many sides.");
    if (goal == "voice") return Tr::tr("How someone sounds and speaks. One long, clean recording will do.");
    if (goal == "text") return Tr::tr("How a language model replies or writes. Use conversations or plain documents.");
    return Tr::tr("The model's usual settings, or those that you import.");
}

/// What the goal fills in.
QString effectOfGoal(const std::string& goal) {
    if (goal == "style") return Tr::tr("Trains on pieces of about 2 s");
    if (goal == "subject") return Tr::tr("Trains on pieces of about 1 s, for detail");
    if (goal == "motion") return Tr::tr("Trains at full length and half the area");
    if (goal == "voice") return Tr::tr("Trains both manner and timbre");
    return {};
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
    auto* suggestion = new Banner("goal-suggestion");
    QLayout* goals = buildGoals();
    QWidget* trigger = card(column({new SettingField(findSetting("train.trigger_word"), draft)}), space::kMedium);
    setLayout(column({question, grow(scrolling(column({suggestion, goals, trigger, buildImport(), grow()})))},
                     space::kMedium));
    const auto follow = [&draft, suggestion, trigger] {
        suggestion->setMessage(Tone::Info,
                               draft.hasOnlyPictures()
                                   ? Tr::tr("Your dataset holds only pictures, which suits the goals under Pictures.")
                                   : QString());
        trigger->setVisible(findSetting("train.trigger_word").appliesTo(draft.form().medium()));
    };
    connect(&draft.form(), &JobForm::changed, this, follow);
    connect(&draft.dataset(), &DatasetModel::scanChanged, this, follow);
    follow();
}

QLayout* GoalStep::buildGoals() {
    const std::vector<std::pair<QString, std::vector<std::string>>> rows{
        {Tr::tr("Pictures"), {"image_style", "image_subject"}},
        {Tr::tr("Video"), {"style", "subject", "motion"}},
        {Tr::tr("Other"), {"voice", "text", ""}}};
    auto* grid = new QGridLayout;
    grid->setSpacing(space::kSmall);
    for (int line = 0; const auto& [title, goals] : rows) {
        QLabel* name = label(title, TextRole::Strong);
        name->setContentsMargins(0, space::kMedium, space::kSmall, 0);
        grid->addWidget(name, line, 0, Qt::AlignTop);
        for (int place = 1; const std::string& goal : goals) {
            grid->addWidget(buildGoal(goal, title), line, place);
            grid->setColumnStretch(place++, 1);
        }
        ++line;
    }
    return grid;
}

QWidget* GoalStep::buildGoal(const std::string& goal, const QString& kind) {
    const QString value = QString::fromStdString(goal);
    QRadioButton* choice =
        option("goal-" + value, goal.empty() ? Tr::tr("Something else") : formatChoice("goal", goal));
    choice->setAccessibleName(Tr::tr("%1: %2").arg(kind, choice->text()));
    m_choices->addButton(choice);
    connect(choice, &QRadioButton::clicked, this, [this, goal] { m_draft.form().chooseGoal(goal); });
    const auto follow = [this, choice, value] { choice->setChecked(m_draft.form().entered("goal") == value); };
    connect(&m_draft.form(), &JobForm::changed, choice, follow);
    follow();
    QBoxLayout* details = column({paragraph(aboutGoal(goal), TextRole::Muted), grow()}, 0);
    if (const QString effect = effectOfGoal(goal); !effect.isEmpty())
        details->addWidget(elidedLabel(effect, TextRole::Caption));
    return optionCard(choice, details);
}

QWidget* GoalStep::buildImport() {
    QPushButton* choose = button("import-setup", Tr::tr("Open..."), [this] { askForSetup(window(), m_draft); });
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
    QLayout* words =
        column({label(Tr::tr("Have settings already?")),
                paragraph(Tr::tr("Open a job file, or a setup from musubi-tuner, ai-toolkit, diffusion-pipe, "
                                 "OneTrainer or another trainer. It is read, never run."),
                          TextRole::Caption)},
               0);
    QWidget* whole = card(column({row({grow(words), choose}), verdict, report}), space::kMedium);
    connect(&m_draft.setupImport(), &SetupImport::changed, this, follow);
    follow();
    return whole;
}

}  // namespace danlu
