#include "ui/job/dialogs/move_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <ranges>

#include "app/jobs/job_files.h"
#include "app/jobs/job_words.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "ui/job/job_charts.h"
#include "ui/models/download_controls.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kMoveDialogWidth = 540;

/// 0 if training would begin again.
int lastStepThatIsHere(const JobMonitor& job) {
    const std::map<int, fs::path> checkpoints = checkpointsOf(job.folder());
    for (const auto& [step, checkpoint] : checkpoints | std::views::reverse) {
        if (canResumeFrom(checkpoint)) return step;
    }
    return 0;
}

/// Waiting for such a job's files could take for ever.
bool isCutOff(const JobMonitor& job) {
    return !job.isSettled() && !describeSilence(job).isEmpty();
}

QString describeLoss(const JobMonitor& job) {
    if (!isCutOff(job)) return {};
    if (job.progress().savedStep > 0 && lastStepThatIsHere(job) == 0) {
        return Tr::tr(
                   "%1 does not answer, and no checkpoint is here in full. Once moved, the job keeps what was fetched, "
                   "but cannot resume. If it still runs there, it is not stopped.")
            .arg(job.machineName());
    }
    return Tr::tr(
               "%1 does not answer. The job would go on from step %2, the last that is here in full, and what it has "
               "saved there since would never be fetched. If it still runs there, it is not stopped.")
        .arg(job.machineName(), QString::number(lastStepThatIsHere(job)));
}

QComboBox* destinationsOf(const JobMonitor& job, const Machines& machines) {
    auto* box = new QComboBox;
    box->setObjectName("move-to");
    box->setAccessibleName(Tr::tr("Move to"));
    if (!job.machineId().isEmpty()) box->addItem(Tr::tr("This computer"), QString());
    for (const ListedMachine* machine : machines.all()) {
        if (machine->id() != job.machineId()) box->addItem(describeMachine(*machine), machine->id());
    }
    return box;
}

}  // namespace

QDialog* moveDialog(QWidget* parent, Workspace& workspace, const fs::path& folder) {
    const std::shared_ptr<JobMonitor> job = workspace.history.open(folder);
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("move-dialog");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(Tr::tr("Move the job"));
    dialog->setMinimumWidth(kMoveDialogWidth);

    QComboBox* destination = destinationsOf(*job, workspace.machines);
    auto* cleanUp = new QCheckBox(Tr::tr("Then delete its folder there, with the earlier checkpoints"));
    cleanUp->setObjectName("move-clean-up");
    auto* notice = new Banner("move-notice");
    // The new machine downloads the model by itself, and may stand in another country.
    auto* terms = new Banner("licence-terms");
    const auto showTerms = [=, &workspace] {
        terms->setMessage(
            Tone::Warning,
            describeLicencesOn(workspace.machines.find(destination->currentData().toString()), workspace.models,
                               {job->setting("model.path").path(), job->setting("preview.turbo").path()}));
    };
    QObject::connect(destination, &QComboBox::currentIndexChanged, terms, showTerms);
    QObject::connect(&workspace.models, &ModelLibrary::changed, terms, showTerms);
    QPushButton* confirm = primaryButton("move", {}, [=, &workspace] {
        // It goes by what the user was told.
        const bool waits = notice->isHidden();
        workspace.moves.start(folder, {destination->currentData().toString(), waits, waits && cleanUp->isChecked()});
        dialog->accept();
    });
    QPushButton* cancel = button("cancel", Tr::tr("Cancel"), [dialog] { dialog->reject(); });
    QString about = Tr::tr(
        "A job that runs is paused first, and goes on from the same step, on all of the new machine's cards. Keep the "
        "window open until it has moved.");
    if (const ListedMachine* left = job->machine();
        left != nullptr && (left->entry().pricePerHour > 0 || left->willShutDown()))
        about += '\n' + describeIdling(*left);
    layOutPage(*dialog, {paragraph(Tr::tr("Where should %1 go on?").arg(workspace.history.recordOf(folder).title()),
                                   TextRole::Heading),
                         destination, paragraph(about, TextRole::Muted), cleanUp, terms, notice, grow(),
                         row({grow(), cancel, confirm})});
    if (workspace.models.listing().releases.empty() && !workspace.models.isScanning()) workspace.models.refresh();
    showTerms();
    cancel->setDefault(true);
    confirm->setEnabled(destination->count() > 0 && job->status() != JobStatus::Missing);
    followJob(*job, dialog, [job, destination, notice, cleanUp, confirm] {
        notice->setMessage(Tone::Warning, destination->count() > 0
                                              ? describeLoss(*job)
                                              : Tr::tr("There is no other machine yet. Add one under Machines."));
        cleanUp->setVisible(job->machine() != nullptr && !isCutOff(*job));
        confirm->setText(isCutOff(*job) ? Tr::tr("Move it anyway") : Tr::tr("Move"));
    });
    dialog->resize(kMoveDialogWidth, dialog->heightForWidth(kMoveDialogWidth));
    return dialog;
}

}  // namespace danlu
