#include "ui/start/check_dialog.h"

#include "app/format.h"
#include "app/machines/listed_machine.h"
#include "app/preferences/language.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString claimOf(const std::string& kind) {
    if (kind == "kernels") return Tr::tr("Danlu's own fast routines work on this hardware");
    if (kind == "rates") return Tr::tr("Speeds are measured, for better forecasts of time");
    if (kind == "model") return Tr::tr("Every kind of model gives the same results as on the CPU");
    if (kind == "sharding") return Tr::tr("Saving memory does not change the result");
    if (kind == "link") return Tr::tr("The devices exchange data correctly");
    if (kind == "memory") return Tr::tr("Training takes as much memory as Danlu predicts");
    return Tr::tr("A job goes on after a crash, and after running out of memory");
}

}  // namespace

CheckDialog::CheckDialog(EngineHost& host, QWidget* parent)
    : CheckDialog(std::make_unique<ComputerCheck>(host), {}, parent) {}

CheckDialog::CheckDialog(ListedMachine& machine, QWidget* parent)
    : CheckDialog(std::make_unique<ComputerCheck>(machine), machine.name(), parent) {}

CheckDialog::CheckDialog(std::unique_ptr<ComputerCheck> check, QString machineName, QWidget* parent)
    : QDialog(parent),
      m_check(std::move(check)),
      m_machineName(std::move(machineName)),
      m_verdict(new Banner("check-verdict")),
      m_findings(column({})),
      m_failures(paragraph({}, TextRole::Caption)),
      m_bar(progressBar()),
      m_start(primaryButton("start-check", Tr::tr("Start the check"), [this] { start(); })),
      m_report(button("open-report", Tr::tr("Show the report"),
                      [this] { openInDesktop(m_check->reportFile().parent_path()); })) {
    setWindowTitle(m_machineName.isEmpty() ? Tr::tr("Check this computer") : Tr::tr("Check %1").arg(m_machineName));
    m_bar->setAccessibleName(windowTitle());
    m_failures->setObjectName("check-failures");
    const QString about = !m_machineName.isEmpty()
                              ? Tr::tr(
                                    "Danlu trains small models of every kind on that machine's GPUs, and compares the "
                                    "results with its CPU's. This takes some minutes, and the results come at the end.")
                              : Tr::tr(
                                    "Danlu trains small models of every kind on this computer's GPUs, and compares the "
                                    "results with the CPU's. "
                                    "This takes some minutes, and downloads nothing.");
    layOutPage(*this, {label(windowTitle(), TextRole::Title), paragraph(about), m_verdict,
                       grow(scrolling(column({m_findings, m_failures, grow()}))), m_bar,
                       row({m_report, grow(), button("close-check", Tr::tr("Close"), [this] { reject(); }), m_start})});
    m_start->setDefault(true);
    m_start->setFocus();
    connect(m_check.get(), &ComputerCheck::progressed, this, &CheckDialog::present);
    connect(m_check.get(), &ComputerCheck::ended, this, [this](const std::optional<Message>& problem) {
        m_start->setEnabled(true);
        m_bar->hide();
        if (problem) m_verdict->setMessage(Tone::Danger, say(*problem));
    });
    m_bar->hide();
    const CheckReport earlier = CheckReport::read(m_check->reportFile());
    present(earlier.isComplete() ? earlier : CheckReport());
    resize(640, 520);
}

void CheckDialog::start() {
    m_start->setEnabled(false);
    m_bar->setVisible(m_machineName.isEmpty());
    present({});
    if (!m_machineName.isEmpty()) m_verdict->setMessage(Tone::Neutral, Tr::tr("Checking %1...").arg(m_machineName));
    m_check->start();
}

void CheckDialog::present(const CheckReport& report) {
    setProgress(*m_bar, report.done(), report.total);
    m_report->setEnabled(report.isComplete());
    clearLayout(*m_findings);
    for (const auto& [kind, count] : report.kinds) {
        auto* badge = new Badge;
        if (count.failed > 0) {
            badge->setStatus(Tone::Danger,
                             Tr::tr("%1 of %2 failed").arg(count.failed).arg(count.failed + count.passed));
        } else if (report.isComplete() || kind != report.kinds.back().first) {
            badge->setStatus(Tone::Success, Tr::tr("Passed"));
        } else {
            badge->setStatus(Tone::Info, Tr::tr("Checking"));
        }
        m_findings->addWidget(group(row({grow(label(claimOf(kind))), badge})));
    }
    QStringList failures;
    for (const auto& [name, cause] : report.failures) {
        failures << QString::fromStdString(name) + (cause ? " · " + say(*cause) : QString());
    }
    m_failures->setText(failures.join('\n'));

    if (!report.isComplete()) return m_verdict->clear();
    if (failures.isEmpty()) {
        m_verdict->setMessage(Tone::Success,
                              (m_machineName.isEmpty() ? Tr::tr("This computer trains correctly: all %1 checks passed.")
                                                       : Tr::tr("That machine trains correctly: all %1 checks passed."))
                                  .arg(report.total));
    } else {
        m_verdict->setMessage(Tone::Danger,
                              Tr::tr("Some checks failed, so training here may give wrong results or stop. Update the "
                                     "NVIDIA driver and check again. If they still fail, attach selftest.json to a bug "
                                     "report; it holds no private data."));
    }
}

}  // namespace danlu
