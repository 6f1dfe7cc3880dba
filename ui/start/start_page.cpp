#include "ui/start/start_page.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "hardware/machine.h"
#include "ui/history/active_jobs.h"
#include "ui/history/job_table.h"
#include "ui/machines/machine_card.h"
#include "ui/start/check_dialog.h"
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

}  // namespace

StartPage::StartPage(Workspace& workspace, Navigator& navigator) : m_host(workspace.host) {
    const auto tryStarter = [&draft = workspace.draft, &navigator] {
        draft.form().clear();
        draft.form().chooseModel(kStarter);
        draft.form().chooseData(kStarter);
        navigator.showWizard(WizardStep::Model);
    };
    const QString newJobTitle = workspace.draft.form().hasWork() ? Tr::tr("Go on with the draft") : Tr::tr("New job");
    const auto newJob = [&navigator] { navigator.showWizard(WizardStep::Goal); };
    QWidget* recent =
        card(column({label(Tr::tr("Recent jobs"), TextRole::Heading), grow(new JobTable(workspace, navigator))},
                    space::kTiny),
             space::kMedium);
    if (workspace.history.rowCount() > 0) {
        layOutPage(*this, {row({label(Tr::tr("Home"), TextRole::Title), grow(),
                                button("try-starter", Tr::tr("Try the starter"), tryStarter),
                                primaryButton("new-job", newJobTitle, newJob)}),
                           new ActiveJobs(workspace, navigator), grow(recent), buildHardwareCard()});
        return;
    }
    QWidget* starter = actionCard(
        Tr::tr("New here? Begin with the starter"),
        Tr::tr("The starter is a miniature model for learning the app: it draws only small coloured shapes. Teach it a "
               "new style in a few minutes, with no GPU and nothing to download."),
        primaryButton("try-starter", Tr::tr("Try the starter"), tryStarter));
    QWidget* own = actionCard(Tr::tr("Finetune your own model"),
                              Tr::tr("Choose a model and a folder of clips, pictures, recordings or texts. Danlu works "
                                     "out the settings that fit "
                                     "your cards, and shows previews while it trains."),
                              button("new-job", newJobTitle, newJob));
    layOutPage(
        *this,
        {column({label(Tr::tr("Welcome to Danlu"), TextRole::Title),
                 label(Tr::tr("Finetune video, image, voice and text models on your own GPUs."), TextRole::Muted)},
                0),
         row({grow(starter), grow(own)}, space::kMedium), buildHardwareCard(), grow(recent)});
}

QWidget* StartPage::buildHardwareCard() {
    QLabel* summary = label(Tr::tr("Looking at the hardware..."), TextRole::Muted);
    auto* bars = new MemoryBars(3);
    auto* notice = new Banner("hardware-notice");
    auto* offer = new Banner("check-offer");
    QPushButton* check = button("check-computer", Tr::tr("Check this computer"), [] {});
    check->hide();
    const auto present = [=, this](const Machine& machine) {
        summary->setText(Tr::tr("GPUs: %1 · CPU cores: %2").arg(machine.gpus.size()).arg(machine.cores));
        bars->setBars(freeMemoryBars(machine));
        if (machine.gpuProblem) {
            notice->setMessage(Tone::Warning, say(*machine.gpuProblem));
        } else if (machine.gpus.empty()) {
            notice->setMessage(Tone::Info, Tr::tr("No NVIDIA GPU was found. The starter and small text models train on "
                                                  "the CPU; the others need a GPU."));
        }
        if (!machine.gpus.empty()) offerCheck(*check, *offer, machine);
    };
    m_host.askMachine(this, present);
    return card(
        column({row({label(Tr::tr("This computer"), TextRole::Heading), grow(), summary, check}), bars, notice, offer}),
        space::kMedium);
}

void StartPage::offerCheck(QPushButton& check, Banner& offer, const Machine& machine) {
    const auto advise = [&offer, machine] {
        const CheckReport report = CheckReport::read();
        if (!report.covers(machine)) {
            offer.setMessage(Tone::Info,
                             Tr::tr("Before the first job on these GPUs, check this computer. It takes some "
                                    "minutes, and can save you a wasted night."));
        } else {
            offer.setMessage(Tone::Warning, report.failures.empty()
                                                ? QString()
                                                : Tr::tr("The last check of these GPUs found faults."));
        }
    };
    advise();
    check.show();
    connect(&check, &QPushButton::clicked, this, [this, advise] {
        auto* dialog = new CheckDialog(m_host, window());
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        connect(dialog, &QDialog::finished, this, advise);
        dialog->open();
    });
}

}  // namespace danlu
