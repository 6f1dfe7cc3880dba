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

/// Keeps all other work off the job. Throws Error.
Deletion prepareDeletion(Workspace& workspace, const fs::path& folder) {
    if (const Exports::Latest& latest = workspace.exports.latest(); latest.running && latest.job == folder)
        throw InputError("job_exporting");
    workspace.trials.cancelFor(JobFolder(folder));
    // Or else the queue could start it meanwhile.
    workspace.moves.cancel(folder);
    workspace.queue.withdraw(folder);
    workspace.history.refresh();
    return deletionAmong(workspace.history, folder);
}

class DeleteDialog : public QDialog {
public:
    DeleteDialog(QWidget* parent, Workspace& workspace, fs::path folder)
        : QDialog(parent), m_workspace(workspace), m_folder(std::move(folder)) {
        setObjectName("delete-dialog");
        setAttribute(Qt::WA_DeleteOnClose);
        setWindowTitle(Tr::tr("Delete the job"));
        setMinimumWidth(500);
        const JobRecord record = workspace.history.recordOf(m_folder);
        QString consequence = Tr::tr(
            "Its results, checkpoints and previews go, the starred ones too, and this cannot be undone. Your dataset, "
            "what you exported or sent elsewhere, and your own files in its folder stay.");
        if (const ListedMachine* machine = workspace.machines.find(record.machine))
            consequence += "\n" + Tr::tr("Its folder on %1 goes too.").arg(machine->name());
        m_question = group(
            column({paragraph(Tr::tr("Delete %1?").arg(record.title()), TextRole::Heading), paragraph(consequence)},
                   space::kMedium));
        layOutPage(*this, {m_question, m_notice, grow(), row({grow(), m_cancel, m_onlyHere, m_confirm, m_close})});
        m_onlyHere->hide();
        m_close->hide();
        m_cancel->setDefault(true);
        m_confirm->setEnabled(false);
        m_notice->attempt([this] { describe(); });
        resize(minimumWidth(), heightForWidth(minimumWidth()));
    }

private:
    void describe() {
        const Deletion deletion = deletionAmong(m_workspace.history, m_folder);
        m_confirm->setText(Tr::tr("Delete %1").arg(formatSize(deletion.bytes)));
        m_confirm->setEnabled(true);
        QStringList names;
        for (const fs::path& job : deletion.dependents) names << m_workspace.history.recordOf(job).title();
        if (!names.isEmpty())
            m_notice->setMessage(Tone::Info, Tr::tr("The files that %1 builds on stay.").arg(names.join(Tr::tr(", "))));
    }

    /// The other machine comes first, since only the record here knows the job's folder there.
    void deleteEverywhere() {
        prepareDeletion(m_workspace, m_folder);
        ListedMachine* machine = m_workspace.machines.find(m_workspace.history.recordOf(m_folder).machine);
        const auto there = machine != nullptr ? remote::recordOf(JobFolder(m_folder)) : std::nullopt;
        if (!there) return deleteHere();
        m_confirm->setEnabled(false);
        m_notice->setMessage(Tone::Neutral, Tr::tr("Deleting its folder on %1...").arg(machine->name()));
        machine->host().removeJob(*there, this, [this, name = machine->name()](const std::optional<Message>& failure) {
            m_confirm->setEnabled(true);
            // Deleting may show a dialog, which must not run inside the host.
            if (!failure) return QTimer::singleShot(0, this, [this] { m_notice->attempt([this] { deleteHere(); }); });
            m_notice->setMessage(Tone::Warning,
                                 Tr::tr("Its folder on %1 could not be deleted.").arg(name) + '\n' + say(*failure));
            m_onlyHere->show();
        });
    }

    void deleteHere() {
        const Deletion deletion = prepareDeletion(m_workspace, m_folder);
        bool isGone = !isTaken(m_folder);
        if (!isGone)
            runWithDialog(this, Tr::tr("Deleting..."), [&] { isGone = deleteJob(JobFolder(m_folder), deletion); });
        m_workspace.history.forget(m_folder);
        if (isGone) return accept();
        m_notice->setMessage(Tone::Info, Tr::tr("The job is deleted. Files that are yours, or that are still needed, "
                                                "stay in %1.")
                                             .arg(formatPath(m_folder)));
        for (QWidget* done : std::initializer_list<QWidget*>{m_question, m_cancel, m_onlyHere, m_confirm}) done->hide();
        m_close->show();
        m_close->setFocus();
    }

    Workspace& m_workspace;
    fs::path m_folder;
    QWidget* m_question = nullptr;
    Banner* m_notice = new Banner("delete-notice");
    QPushButton* m_cancel = button("cancel", Tr::tr("Cancel"), [this] { reject(); });
    QPushButton* m_close = button("close", Tr::tr("Close"), [this] { accept(); });
    QPushButton* m_onlyHere =
        button("delete-here", Tr::tr("Delete it only here"), [this] { m_notice->attempt([this] { deleteHere(); }); });
    QPushButton* m_confirm =
        primaryButton("delete", Tr::tr("Delete"), [this] { m_notice->attempt([this] { deleteEverywhere(); }); });
};

}  // namespace

QDialog* deleteDialog(QWidget* parent, Workspace& workspace, const fs::path& folder) {
    return new DeleteDialog(parent, workspace, folder);
}

}  // namespace danlu
