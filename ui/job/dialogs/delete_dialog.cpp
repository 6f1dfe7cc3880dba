#include "ui/job/dialogs/delete_dialog.h"

#include "app/format.h"
#include "app/jobs/cleanup/deletion.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "base/error.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/busy_dialog.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

Deletion deletionAmong(const JobHistory& history, const fs::path& folder) {
    if (isActive(history.recordOf(folder).status)) throw InputError("job_running", {{"path", folder.string()}});
    std::vector<fs::path> jobs;
    std::ranges::transform(history.records(), std::back_inserter(jobs), &JobRecord::folder);
    return deletionOf(JobFolder(folder), jobs);
}

/// Returns whether the folder is gone.
bool deleteListedJob(QWidget* window, Workspace& workspace, const fs::path& folder) {
    if (const Exports::Latest& latest = workspace.exports.latest(); latest.running && latest.job == folder)
        throw InputError("job_exporting");
    workspace.trials.cancelFor(JobFolder(folder));
    // Or else the queue could start it meanwhile.
    workspace.queue.withdraw(folder);
    workspace.history.refresh();
    const Deletion deletion = deletionAmong(workspace.history, folder);
    bool isGone = !isTaken(folder);
    if (!isGone) runWithDialog(window, Tr::tr("Deleting..."), [&] { isGone = deleteJob(JobFolder(folder), deletion); });
    workspace.history.forget(folder);
    return isGone;
}

}  // namespace

QDialog* deleteDialog(QWidget* parent, Workspace& workspace, const fs::path& folder) {
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("delete-dialog");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(Tr::tr("Delete the job"));
    dialog->setMinimumWidth(500);
    auto* notice = new Banner("delete-notice");
    QPushButton* cancel = button("cancel", Tr::tr("Cancel"), [dialog] { dialog->reject(); });
    QPushButton* close = button("close", Tr::tr("Close"), [dialog] { dialog->accept(); });
    QPushButton* confirm = primaryButton("delete", Tr::tr("Delete"), [] {});
    QLabel* question =
        paragraph(Tr::tr("Delete %1?").arg(workspace.history.recordOf(folder).title()), TextRole::Heading);
    QLabel* consequence = paragraph(Tr::tr(
        "Its results, checkpoints and previews go, the starred ones too, and this cannot be undone. Your dataset, "
        "what you exported or sent elsewhere, and your own files in its folder stay."));
    layOutPage(*dialog, {question, consequence, notice, grow(), row({grow(), cancel, confirm, close})});
    close->hide();
    cancel->setDefault(true);
    QObject::connect(confirm, &QPushButton::clicked, dialog, [=, &workspace] {
        notice->attempt([&] {
            if (deleteListedJob(dialog, workspace, folder)) return dialog->accept();
            notice->setMessage(Tone::Info, Tr::tr("The job is deleted. Files that are yours, or that are still needed, "
                                                  "stay in %1.")
                                               .arg(formatPath(folder)));
            for (QWidget* done : std::initializer_list<QWidget*>{question, consequence, cancel, confirm}) done->hide();
            close->show();
            close->setFocus();
        });
    });
    confirm->setEnabled(false);
    notice->attempt([&] {
        const Deletion deletion = deletionAmong(workspace.history, folder);
        confirm->setText(Tr::tr("Delete %1").arg(formatSize(deletion.bytes)));
        confirm->setEnabled(true);
        QStringList names;
        for (const fs::path& job : deletion.dependents) names << workspace.history.recordOf(job).title();
        if (!names.isEmpty())
            notice->setMessage(Tone::Info, Tr::tr("The files that %1 builds on stay.").arg(names.join(Tr::tr(", "))));
    });
    dialog->resize(dialog->minimumWidth(), dialog->heightForWidth(dialog->minimumWidth()));
    return dialog;
}

}  // namespace danlu
