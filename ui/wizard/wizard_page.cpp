#include "ui/wizard/wizard_page.h"

#include <QPainter>
#include <algorithm>

#include "app/history/dataset_reservation.h"
#include "app/history/timetable.h"
#include "app/preferences/language.h"
#include "base/error.h"
#include "ui/dataset/dataset_browser.h"
#include "ui/machines/machine_dialog.h"
#include "ui/widgets/busy_dialog.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/draft_menu.h"
#include "ui/wizard/goal_step.h"
#include "ui/wizard/model/model_step.h"
#include "ui/wizard/plan_panel.h"
#include "ui/wizard/review_step.h"
#include "ui/wizard/settings/settings_form.h"

namespace danlu {
namespace {

constexpr int kMarkSide = 24;

/// A step's name after its number in a circle: filled for the current step, and a tick for those that are done.
class StepLink : public QAbstractButton {
public:
    StepLink(const QString& name, int index, int current, bool isDone)
        : m_index(index), m_current(current), m_isDone(isDone) {
        setObjectName(QString("step-%1").arg(index + 1));
        setText(name);
        setFont(fontFor(index == current ? TextRole::Strong : TextRole::Body));
        setFocusPolicy(Qt::TabFocus);
        setFixedSize(kMarkSide + space::kMedium + fontMetrics().horizontalAdvance(name), kMarkSide);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const Theme& colors = theme();
        const bool current = m_index == m_current;
        const QRect mark(0, 0, kMarkSide, kMarkSide);
        QPainter painter(this);
        if (hasFocus()) drawPanel(painter, rect(), Qt::transparent, colors.accent, kMarkSide / 2.0);
        painter.setPen(current ? colors.text : colors.muted);
        painter.drawText(rect().adjusted(kMarkSide + space::kSmall, 0, 0, 0), Qt::AlignVCenter, text());
        if (m_isDone) {
            drawPanel(painter, mark, colors.wash(colors.accent, 0.16F), Qt::transparent, kMarkSide / 2.0);
            tintedIcon("check", colors.accent).paint(&painter, mark.adjusted(4, 4, -4, -4));
            return;
        }
        drawPanel(painter, mark, current ? colors.accent : colors.card, current ? colors.accent : colors.border,
                  kMarkSide / 2.0);
        painter.setFont(fontFor(TextRole::Caption));
        painter.setPen(current ? colors.onAccent : colors.muted);
        painter.drawText(mark, Qt::AlignCenter, QString::number(m_index + 1));
    }

private:
    int m_index;
    int m_current;
    bool m_isDone;
};

/// The plan of a dataset that is still changing says little.
bool awaitsPreparation(Workspace& workspace) {
    return DatasetReservation::holdsBack(workspace.draft.form().job().values());
}

}  // namespace

WizardPage::WizardPage(Workspace& workspace, Navigator& navigator, WizardStep step)
    : m_workspace(workspace), m_navigator(navigator), m_step(step) {
    const int index = static_cast<int>(step);
    const bool isLast = step == WizardStep::Review;
    const auto move = [&navigator, index](int by) { navigator.showWizard(static_cast<WizardStep>(index + by)); };
    auto* failure = new Banner("start-failure");
    const auto start = [this, failure] { failure->attempt([this] { startJob(); }); };
    QPushButton* reset = button("start-over", Tr::tr("Start over"), [this] {
        m_workspace.draft.form().startOver();
        m_navigator.showWizard(WizardStep::Goal);
    });
    QLabel* note = elidedLabel({}, TextRole::Muted);
    note->setObjectName("wizard-remark");
    note->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    QPushButton* back = button("back", Tr::tr("Back"), [move] { move(-1); });
    QPushButton* next =
        isLast ? primaryButton("start", {}, start) : primaryButton("next", Tr::tr("Next"), [move] { move(1); });
    QPushButton* addMachine = primaryButton("add-machine", Tr::tr("Add a machine..."), [this] {
        const auto choose = [&form = m_workspace.draft.form()](ListedMachine& added) {
            form.chooseMachine(added.id());
        };
        (new MachineDialog(window(), m_workspace, nullptr, choose))->open();
    });
    back->setShortcut(QKeySequence::Back);
    if (!isLast) next->setShortcut(QKeySequence::Forward);
    QPushButton* undo = button("undo-start-over", Tr::tr("Bring back the last draft"), [this] {
        m_workspace.draft.form().undoClear();
        m_navigator.showWizard(WizardStep::Goal);
    });
    const std::optional<Message>& from = workspace.draft.form().source();
    QLabel* source = elidedLabel(from ? say(*from) : QString(), TextRole::Muted);
    source->setObjectName("draft-source");
    noteWait();
    layOutPage(
        *this,
        {row({label(Tr::tr("New job"), TextRole::Title), grow(source), buildStepList()}, space::kMedium),
         grow(buildStep()), failure,
         row({draftMenu(workspace, navigator, step, failure), reset, undo, grow(note), back, addMachine, next})});
    // Beside the dataset's own buttons it would be hit by mistake.
    reset->setVisible(step != WizardStep::Data);
    undo->setVisible(step == WizardStep::Goal && workspace.draft.form().canUndoClear());
    back->setVisible(index > 0);

    const auto refresh = [this, index, isLast, next, addMachine, note, medium = workspace.draft.form().medium()] {
        JobDraft& draft = m_workspace.draft;
        // The form's fields are those of one medium, which the model's check may only now have told.
        if (m_step == WizardStep::Hardware && draft.form().medium() != medium && !isHidden())
            return m_navigator.showWizard(m_step);
        next->setEnabled(isLast ? draft.canStart() && !awaitsPreparation(m_workspace) : isReachable(index + 1));
        if (isLast) next->setText(startTitle());
        // Cards that were only described cannot train, but a machine that has them can.
        addMachine->setVisible(isLast && draft.form().isWhatIf());
        next->setVisible(addMachine->isHidden());
        note->setText(remark());
    };
    workspace.draft.watch(this, refresh);
    connect(&workspace.preparation, &Preparation::changed, this, refresh);
    connect(&workspace.history, &JobHistory::dataChanged, this, [this, refresh] {
        noteWait();
        refresh();
    });
    refresh();
    // The queue that it would wait in is its machine's.
    connect(&workspace.draft.form(), &JobForm::changed, this,
            [this, machine = workspace.draft.form().machine()]() mutable {
                if (std::exchange(machine, m_workspace.draft.form().machine()) != m_workspace.draft.form().machine())
                    noteWait();
            });
    if (ListedMachine* machine = workspace.draft.machine();
        machine != nullptr && step != WizardStep::Goal && machine->state() == RemoteHost::State::Idle) {
        machine->look();
    }
    // A clone or a kept draft opens past the step that lists the models.
    if (step != WizardStep::Goal && workspace.models.listing().releases.empty() && !workspace.models.isScanning())
        workspace.models.refresh();
}

void WizardPage::noteWait() {
    JobDraft& draft = m_workspace.draft;
    const Timetable timetable(m_workspace.history, m_workspace.queue);
    draft.setWait(timetable.waitFor(draft.form().placement(), !draft.missingDownloads().empty()).value_or(0));
}

QString WizardPage::startTitle() const {
    JobDraft& draft = m_workspace.draft;
    if (!draft.form().sweep().empty()) return Tr::tr("Queue %1 jobs").arg(draft.members().size());
    if (!draft.missingDownloads().empty()) return Tr::tr("Download and train");
    if (draft.machine() != nullptr && !m_workspace.queue.wouldWait(draft.form().placement()))
        return Tr::tr("Send and train");
    return m_workspace.queue.wouldWait(draft.form().placement()) ? Tr::tr("Add to the queue")
                                                                 : Tr::tr("Start training");
}

QLayout* WizardPage::buildStepList() {
    const QStringList names{Tr::tr("Goal"), Tr::tr("Base model"), Tr::tr("Dataset"), Tr::tr("Settings"),
                            Tr::tr("Review")};
    QBoxLayout* list = row({}, space::kLarge);
    for (int index = 0; index < names.size(); ++index) {
        const bool wasSkipped =
            index == static_cast<int>(WizardStep::Data) && !m_workspace.draft.form().fixes("data.path");
        const int current = static_cast<int>(m_step);
        auto* link = new StepLink(names.at(index), index, current, index < current && !wasSkipped);
        connect(link, &StepLink::clicked, this, [this, index] {
            if (isReachable(index)) m_navigator.showWizard(static_cast<WizardStep>(index));
        });
        list->addWidget(link);
    }
    return list;
}

QWidget* WizardPage::buildStep() const {
    JobDraft& draft = m_workspace.draft;
    if (m_step == WizardStep::Goal) return new GoalStep(draft);
    if (m_step == WizardStep::Model) return new ModelStep(draft);
    if (m_step == WizardStep::Data) {
        return new DatasetBrowser(m_workspace, draft.dataset(),
                                  [&draft](const fs::path& path) { draft.form().chooseData(path); });
    }
    if (m_step == WizardStep::Review) return new ReviewStep(m_workspace);
    return group(row({grow(settingsForm(draft), 8), grow(new PlanPanel(draft), 7)}, space::kMedium));
}

bool WizardPage::isReachable(int index) const {
    return index <= static_cast<int>(WizardStep::Model) || m_workspace.draft.canPlan();
}

QString WizardPage::remark() const {
    JobDraft& draft = m_workspace.draft;
    const bool lacksData = draft.form().path("data.path").empty();
    if (m_step == WizardStep::Data && lacksData) return Tr::tr("No dataset yet? Go on to see what would fit.");
    if (m_step < WizardStep::Hardware) return {};
    if (!draft.model().isWaiting() && !draft.model().passed() && draft.release() == nullptr)
        return Tr::tr("To start, complete the base model.");
    if (lacksData) return Tr::tr("To start, choose a dataset.");
    if (awaitsPreparation(m_workspace)) return Tr::tr("The job can start once its dataset is prepared.");
    if (draft.form().isWhatIf())
        return Tr::tr("To start, add a machine with such cards, or choose one under Settings.");
    if (draft.wouldStartTooLate()) return Tr::tr("To start, choose a later time under Done by.");
    if (draft.library().lacksRoomFor(draft.missingDownloads()))
        return Tr::tr("To start, make room for the download, or choose another disk.");
    return m_workspace.queue.wouldWait(draft.form().placement())
               ? Tr::tr("The job will start when its devices are free.")
               : QString();
}

void WizardPage::startJob() {
    m_navigator.showJob(m_workspace.submitDraft(std::bind_front(copyWithDialog, window())));
}

}  // namespace danlu
