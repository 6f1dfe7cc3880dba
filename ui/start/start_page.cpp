#include "ui/start/start_page.h"

#include "app/format.h"
#include "app/language.h"
#include "hardware/machine.h"
#include "job/installation.h"
#include "ui/history/job_table.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/widgets/memory_bars.h"

namespace danlu {
namespace {

QWidget* actionCard(const QString& title, const QString& text, QPushButton* action) {
    return card(
        column({label(title, TextRole::Heading), paragraph(text, TextRole::Muted), grow(), action}, space::kMedium));
}

MemoryBars::Bar usage(const QString& name, std::int64_t freeBytes, std::int64_t totalBytes, const QColor& color) {
    return {name, Tr::tr("%1 free of %2").arg(formatSize(freeBytes), formatSize(totalBytes)),
            1 - (static_cast<double>(freeBytes) / static_cast<double>(std::max<std::int64_t>(totalBytes, 1))), color};
}

QList<MemoryBars::Bar> memoryOf(const Machine& machine) {
    QList<MemoryBars::Bar> bars;
    for (const Gpu& gpu : machine.gpus) {
        const QColor color = theme().series.at(gpu.index % theme().series.size());
        bars << usage(QString("%1 · %2").arg(gpu.index).arg(QString::fromStdString(gpu.name)), gpu.freeBytes,
                      gpu.totalBytes, color);
    }
    return bars << usage(Tr::tr("RAM"), machine.availableRamBytes, machine.totalRamBytes, theme().muted);
}

}  // namespace

StartPage::StartPage(Workspace& workspace, Navigator& navigator) {
    JobDraft& draft = workspace.draft;
    QWidget* starter = actionCard(
        Tr::tr("New here? Begin with the starter"),
        Tr::tr("The starter is a miniature model for learning the app: it draws only small coloured shapes. Teach it a "
               "new style in a few minutes, with no GPU and nothing to download."),
        primaryButton("try-starter", Tr::tr("Try the starter"), [&draft, &navigator] {
            draft.clear();
            draft.chooseModel(kStarter);
            draft.chooseData(kStarter);
            navigator.showWizard(WizardStep::Model);
        }));
    QWidget* own = actionCard(
        Tr::tr("Finetune your own model"),
        Tr::tr("Choose a model and a folder of clips, recordings or texts. Danlu works out the settings that fit "
               "your cards, and shows previews while it trains."),
        button("new-job", Tr::tr("New job"), [&navigator] { navigator.showWizard(WizardStep::Goal); }));

    layOutPage(*this,
               {column({label(Tr::tr("Welcome to Danlu"), TextRole::Title),
                        label(Tr::tr("Finetune video, voice and text models on your own GPUs."), TextRole::Muted)},
                       0),
                row({grow(starter), grow(own)}, space::kMedium), buildHardwareCard(),
                grow(card(column(
                    {label(Tr::tr("Recent jobs"), TextRole::Heading), grow(new JobTable(workspace, navigator))})))});
}

QWidget* StartPage::buildHardwareCard() {
    QLabel* summary = label(Tr::tr("Looking at the hardware..."), TextRole::Muted);
    auto* bars = new MemoryBars(3);
    auto* notice = new Banner("hardware-notice");
    const auto present = [=](const Machine& machine) {
        summary->setText(Tr::tr("GPUs: %1 · CPU cores: %2").arg(machine.gpus.size()).arg(machine.cores));
        bars->setBars(memoryOf(machine));
        if (machine.gpuProblem) {
            notice->setMessage(Tone::Warning, say(*machine.gpuProblem));
        } else if (machine.gpus.empty()) {
            notice->setMessage(
                Tone::Info, Tr::tr("No NVIDIA GPU was found. The starter trains on the CPU; real models need GPUs."));
        }
    };
    // Waking the driver can take seconds.
    m_background.start([present](const Background::Task& task) {
        task.post([present, machine = detectMachine()] { present(machine); });
    });
    return card(column({row({label(Tr::tr("This computer"), TextRole::Heading), grow(), summary}), bars, notice},
                       space::kMedium));
}

}  // namespace danlu
