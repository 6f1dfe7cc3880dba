#include "ui/dataset/preparing/preparation_banner.h"

#include <QDialog>
#include <QPlainTextEdit>
#include <cmath>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {

PreparationBanner::PreparationBanner(Preparation& preparation, DatasetModel& dataset)
    : Banner("preparation"),
      m_preparation(preparation),
      m_dataset(dataset),
      m_stop(button("stop-preparing", Tr::tr("Stop"), [&preparation] { preparation.stop(); })),
      m_list(button("list-skipped", Tr::tr("Show all..."), [this] { listSkipped(); })),
      m_goOn(button("go-on-preparing", {}, [&preparation] { preparation.goOn(); })),
      m_dismiss(button("dismiss-preparation", Tr::tr("Close"), [&preparation] { preparation.dismiss(); })) {
    constexpr int kBarWidth = 200;
    m_bar->setFixedWidth(kBarWidth);
    for (QWidget* part : std::initializer_list<QWidget*>{m_bar, m_stop, m_list, m_goOn, m_dismiss}) addButton(part);
    connect(&preparation, &Preparation::changed, this, &PreparationBanner::refresh);
    connect(&dataset, &DatasetModel::scanChanged, this, &PreparationBanner::refresh);
    refresh();
}

void PreparationBanner::refresh() {
    const bool isRunning = m_preparation.isRunning();
    const Preparation::Outcome& outcome = m_preparation.outcome();
    m_bar->setVisible(isRunning && m_preparation.stage() != Preparation::Stage::Waiting);
    m_stop->setVisible(isRunning);
    m_stop->setEnabled(!m_preparation.isStopping());
    m_list->setVisible(!isRunning && outcome.skipped.size() > 1);
    m_goOn->setVisible(!isRunning && (outcome.isStopped || outcome.error));
    m_goOn->setText(outcome.error ? Tr::tr("Try again") : Tr::tr("Go on"));
    m_dismiss->setVisible(!isRunning);
    if (isRunning) return showProgress();
    m_preparation.request().path == m_dataset.path() ? showOutcome() : clear();
}

void PreparationBanner::showProgress() {
    const Preparation::Progress& progress = m_preparation.progress();
    QString text = say({progress.phase});
    if (progress.total > 0) text += QString(" %1%").arg(static_cast<int>(100 * progress.done / progress.total));
    if (progress.secondsLeft)
        text = Tr::tr("%1, about %2 left").arg(text, formatDuration(std::max(1.0, std::ceil(*progress.secondsLeft))));
    if (m_preparation.stage() == Preparation::Stage::Waiting)
        text = Tr::tr("Waiting in the queue. Drafting starts when a device is free.");
    if (m_preparation.isStopping()) text = Tr::tr("Stopping...");
    if (const fs::path& path = m_preparation.request().path; path != m_dataset.path())
        text = Tr::tr("%1: %2").arg(formatSource(path), text);
    setProgress(*m_bar, std::llround(progress.done), std::llround(std::max(progress.total, 1.0)));
    setMessage(Tone::Info, text);
}

void PreparationBanner::showOutcome() {
    const Preparation::Outcome& outcome = m_preparation.outcome();
    QStringList lines;
    if (outcome.isStopped) lines << Tr::tr("Stopped. What was done so far is kept.");
    if (outcome.error) lines << m_dataset.explain({*outcome.error});
    if (!outcome.notes.empty()) lines << sayAll(outcome.notes);
    if (!outcome.skipped.empty() && !outcome.error)
        lines << Tr::tr("Passed over: %1. %2")
                     .arg(outcome.skipped.size())
                     .arg(m_dataset.explain({outcome.skipped.front()}));
    const bool isWhole = !outcome.isStopped && outcome.skipped.empty();
    setMessage(outcome.error ? Tone::Danger : isWhole ? Tone::Success : Tone::Warning, lines.join('\n'));
}

void PreparationBanner::listSkipped() {
    auto* dialog = new QDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(Tr::tr("Files that were passed over"));
    auto* list = new QPlainTextEdit(m_dataset.explain(m_preparation.outcome().skipped));
    list->setReadOnly(true);
    layOutPage(*dialog, {grow(list), row({grow(), button("close", Tr::tr("Close"), [dialog] { dialog->accept(); })})});
    dialog->resize(720, 400);
    dialog->open();
}

}  // namespace danlu
