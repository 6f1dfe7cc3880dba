#include "ui/job/results/result_actions.h"

#include <QFileDialog>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/media/presentation.h"
#include "ui/widgets/busy_dialog.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

QString titleOfJob(const Workspace& workspace, const JobMonitor& job) {
    return workspace.history.recordOf(job.folder().root()).title();
}

/// The button beside the banner would open the folder of an earlier export.
void hideFolderButton(const Banner& outcome) {
    if (auto* open = outcome.findChild<QWidget*>("show-exported")) open->hide();
}

void copyAdapters(const Workspace& workspace, const JobMonitor& job, int step, const fs::path& folder,
                  Banner& outcome) {
    hideFolderButton(outcome);
    outcome.attempt([&] {
        const QString name = exportName(titleOfJob(workspace, job), step);
        const fs::path checkpoint = weightsAt(job.folder(), step, job.progress().exportedSteps);
        std::vector<fs::path> written;
        copyWithDialog(outcome.window(), [&] { written = exportAdapters(checkpoint, folder, name); });
        QStringList files;
        for (const fs::path& file : written) files << formatPath(file);
        outcome.setMessage(Tone::Success, Tr::tr("Exported to %1.").arg(files.join(Tr::tr(", "))));
    });
}

}  // namespace

bool hasReadyAdapters(const JobMonitor& job) {
    return presentationOf(job.medium()).results.sendsAdaptersToComfy && job.setting("train.method") != "full";
}

void sendToComfy(Workspace& workspace, const JobMonitor& job, int step, Banner& outcome, bool asksForFolder) {
    if (asksForFolder || workspace.preferences.loraFolder().empty()) {
        const QString folder = QFileDialog::getExistingDirectory(outcome.window(), Tr::tr("Choose ComfyUI's folder"));
        if (folder.isEmpty()) return;
        workspace.preferences.setLoraFolder(loraFolderIn(toPath(folder)));
    }
    copyAdapters(workspace, job, step, workspace.preferences.loraFolder(), outcome);
}

void exportLora(const Workspace& workspace, const JobMonitor& job, int step, Banner& outcome) {
    const QString folder = QFileDialog::getExistingDirectory(outcome.window(), Tr::tr("Choose where to put the LoRA"));
    if (!folder.isEmpty()) copyAdapters(workspace, job, step, toPath(folder), outcome);
}

void orderExport(Workspace& workspace, const JobMonitor& job, const ExportOrder& order, Banner& outcome) {
    if (workspace.exports.latest().running) return;
    const QString folder =
        QFileDialog::getExistingDirectory(outcome.window(), Tr::tr("Choose where to put the export"));
    if (folder.isEmpty()) return;
    const QString title = titleOfJob(workspace, job);
    if (!liesReady(job, order)) return workspace.exports.start(job, order, toPath(folder), title);
    hideFolderButton(outcome);
    outcome.attempt([&] {
        const std::function<fs::path()> copy = copyingOfResult(job, order.step, toPath(folder), title);
        fs::path target;
        copyWithDialog(outcome.window(), [&] { target = copy(); });
        outcome.setMessage(Tone::Success, Tr::tr("Exported to %1.").arg(formatPath(target)));
    });
}

Banner* exportBanner(const Exports& exports, std::vector<fs::path> jobs) {
    auto* banner = new Banner("export-result");
    QPushButton* open =
        button("show-exported", Tr::tr("Open folder"), [&exports] { openInDesktop(exports.latest().folder); });
    banner->addButton(open);
    const auto refresh = [&exports, banner, open, jobs = std::move(jobs)] {
        const Exports::Latest& latest = exports.latest();
        open->setHidden(latest.running || latest.error);
        const QString folder = formatPath(latest.folder);
        if (latest.running) {
            banner->setMessage(Tone::Info,
                               Tr::tr("Exporting to %1. Keep the window open until it is done.").arg(folder));
        } else if (std::ranges::count(jobs, latest.job) == 0) {
            banner->clear();
        } else if (latest.error) {
            banner->setMessage(Tone::Danger, say(*latest.error));
        } else {
            banner->setMessage(
                Tone::Success,
                latest.steps.size() < 2
                    ? Tr::tr("Exported to %1.").arg(folder)
                    : Tr::tr("Exported the average of steps %1 to %2.").arg(formatSteps(latest.steps), folder));
        }
    };
    QObject::connect(&exports, &Exports::changed, banner, refresh);
    QTimer::singleShot(0, banner, refresh);  // Once it has a parent, or it would open as a window.
    return banner;
}

}  // namespace danlu
