#include "ui/dataset/dataset_toolbar.h"

#include <QFileDialog>
#include <QMenu>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "dataset/edit/drafts.h"
#include "dataset/parts/splits.h"
#include "ui/dataset/masks/masking_dialog.h"
#include "ui/dataset/preparing/prepare_dialog.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString describeScan(const DatasetModel& dataset) {
    const DatasetModel::Scan& scan = dataset.scan();
    const DatasetSummary& summary = dataset.summary();
    if (scan.running) return Tr::tr("Scanning... %1 of %2").arg(scan.done).arg(scan.total);
    const QString training = Tr::tr("%1 of %2 will train").arg(summary.usable - summary.heldOut).arg(scan.total);
    return summary.heldOut > 0 ? Tr::tr("%1, and %2 held out").arg(training).arg(summary.heldOut) : training;
}

}  // namespace

DatasetToolbar::DatasetToolbar(Workspace& workspace, DatasetModel& dataset, DatasetPicker picker,
                               DatasetPicker addSource, QWidget* groups)
    : m_workspace(workspace),
      m_dataset(dataset),
      m_picker(std::move(picker)),
      m_addSource(std::move(addSource)),
      m_urgentPrepare(primaryButton("prepare-dataset", Tr::tr("Prepare this dataset"), [this] { prepare(); })),
      m_prepare(button("prepare-dataset", Tr::tr("Prepare this dataset"), [this] { prepare(); })) {
    m_summary->setObjectName("dataset-summary");
    m_target->setObjectName("dataset-target");
    QPushButton* showGroups = button("show-groups", Tr::tr("Size and repeats"), [] {});
    showGroups->setCheckable(true);
    connect(showGroups, &QPushButton::toggled, groups, &QWidget::setVisible);
    groups->hide();
    QPushButton* more = menuButton("dataset-menu", Tr::tr("More for this dataset"), {});
    auto* menu = more->findChild<QMenu*>();
    connect(more, &QPushButton::pressed, this, [this, menu] { fillMenu(*menu); });
    setLayout(
        row({grow(column({row({m_path, m_summary, grow()}, space::kMedium), m_target}, 0)), m_urgentPrepare, m_prepare,
             showGroups, button("rescan", Tr::tr("Scan again"), [&dataset] { dataset.scanAgain(); }),
             button("change-dataset", Tr::tr("Choose a folder..."), [this] { m_picker.pickFolder(window()); }), more}));
    connect(&dataset, &DatasetModel::scanChanged, this, &DatasetToolbar::refresh);
    connect(&workspace.preparation, &Preparation::changed, this, [this] {
        for (QPushButton* each : {m_prepare, m_urgentPrepare})
            each->setEnabled(!m_workspace.preparation.isRunning() && !m_dataset.scan().running);
    });
    refresh();
}

void DatasetToolbar::refresh() {
    const Target& target = m_dataset.target();
    const DatasetPresentation presentation = presentationOf(m_dataset.medium()).dataset;
    const bool suitsJob = m_dataset.medium() == target.medium;
    m_path->setText(formatSource(m_dataset.path()));
    m_summary->setText(describeScan(m_dataset));
    m_target->setText(suitsJob ? presentation.describe(m_dataset.summary(), target.source) : QString());

    const bool canPrepare = presentation.preparing && m_dataset.path() != kStarter && !m_dataset.items().empty();
    const bool isUrgent = std::ranges::any_of(
        m_dataset.items(), [](const DatasetItem& item) { return wantsDraft(item) || needsSplitting(item); });
    m_urgentPrepare->setVisible(canPrepare && isUrgent);
    m_prepare->setVisible(canPrepare && !isUrgent);
    for (QPushButton* each : {m_prepare, m_urgentPrepare})
        each->setEnabled(!m_workspace.preparation.isRunning() && !m_dataset.scan().running);
}

void DatasetToolbar::prepare() {
    if (const std::optional<PreparingStyle> style = presentationOf(m_dataset.medium()).dataset.preparing)
        (new PrepareDialog(m_workspace, m_dataset, *style, this))->open();
}

void DatasetToolbar::fillMenu(QMenu& menu) {
    const std::vector<DatasetItem>& items = m_dataset.items();
    const bool isIdle = !m_workspace.preparation.isRunning();
    const auto add = [&](const QString& title, bool isPossible, std::function<void()> action) {
        menu.addAction(title, this, std::move(action))->setEnabled(isPossible);
    };
    menu.clear();
    add(Tr::tr("Choose a file..."), true, [this] { m_picker.pickFile(window()); });
    add(Tr::tr("Add another folder to the job..."), true, [this] { m_addSource.pickFolder(window()); });
    if (presentationOf(m_dataset.medium()).dataset.preparing && m_dataset.path() != kStarter) {
        menu.addSeparator();
        if (std::ranges::any_of(items, [](const DatasetItem& item) { return item.picture.has_value(); })) {
            add(Tr::tr("Mask the subjects with a model..."), isIdle,
                [this] { maskingDialog(m_workspace, m_dataset, this)->open(); });
        }
        add(Tr::tr("Take back all drafts"),
            isIdle && std::ranges::any_of(items, [](const DatasetItem& item) { return item.draft.has_value(); }),
            [this] { m_dataset.restoreDrafts(m_dataset.items()); });
        add(Tr::tr("Make all split files whole again"), isIdle && std::ranges::any_of(items, isPartOfSplit),
            [this] { m_dataset.join(m_dataset.items()); });
        menu.addSeparator();
        const bool hasTimes = std::ranges::any_of(items, &DatasetItem::hasDuration);
        add(Tr::tr("Export as files for other trainers..."), isIdle, [this] { exportAs({}); });
        add(Tr::tr("Export as SRT subtitles..."), isIdle && hasTimes, [this] { exportAs(SubtitleFormat::Srt); });
        add(Tr::tr("Export as VTT subtitles..."), isIdle && hasTimes, [this] { exportAs(SubtitleFormat::Vtt); });
    }
    menu.addSeparator();
    m_picker.listRecent(menu);
}

void DatasetToolbar::exportAs(std::optional<SubtitleFormat> format) {
    const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Export to which folder?"),
                                                             toQString(m_dataset.path().parent_path()));
    if (folder.isEmpty()) return;
    m_workspace.preparation.start({.path = m_dataset.path(),
                                   .reading = m_dataset.reading(),
                                   .exportFolder = toPath(folder),
                                   .subtitles = format});
}

}  // namespace danlu
