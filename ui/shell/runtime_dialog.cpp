#include "ui/shell/runtime_dialog.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "hardware/machine.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

RuntimeDialog::RuntimeDialog(RuntimeInstaller& installer) {
    setWindowTitle(Tr::tr("Danlu"));
    setWindowIcon(tintedIcon("logo", {}));
    QProgressBar* bar = progressBar();
    bar->setAccessibleName(Tr::tr("Install"));
    QLabel* detail = elidedLabel({}, TextRole::Caption);
    auto* problem = new Banner("runtime-problem");
    QPushButton* install = primaryButton("install", Tr::tr("Install"), [] {});
    connect(install, &QPushButton::clicked, this, [=, &installer] {
        install->setEnabled(false);
        problem->clear();
        installer.start();
    });
    connect(&installer, &RuntimeInstaller::progressed, this, [=, &installer] {
        const std::int64_t written = installer.bytesWritten();
        setProgress(*bar, std::min(written, RuntimeInstaller::kBytes / 100 * 99), RuntimeInstaller::kBytes);
        detail->setText(formatSize(written) + " · " + installer.lastLine());
    });
    connect(&installer, &RuntimeInstaller::ended, this, [=, this, &installer](bool succeeded) {
        if (succeeded) return accept();
        problem->setMessage(Tone::Danger, installer.lastLine().remove("==> "));
        install->setText(Tr::tr("Try again"));
        install->setEnabled(true);
    });

    const QString about = Tr::tr(
                              "Training needs LibTorch and CUDA, which Danlu downloads once from conda-forge. They "
                              "take about %1 while they are installed, in %2.")
                              .arg(formatSize(RuntimeInstaller::kBytes), formatPath(cacheFolder()));
    layOutPage(*this, {label(Tr::tr("Welcome to Danlu"), TextRole::Title), paragraph(about), problem, grow(), bar,
                       detail, row({grow(), button("quit", Tr::tr("Quit"), [this] { reject(); }), install})});
    install->setDefault(true);
    if (const std::int64_t free = freeDiskBytes(cacheFolder()); free < RuntimeInstaller::kBytes) {
        problem->setMessage(
            Tone::Warning,
            Tr::tr("Only %1 is free there. Make room, or set XDG_CACHE_HOME to another disk.").arg(formatSize(free)));
    }
    resize(560, 280);
}

}  // namespace danlu
