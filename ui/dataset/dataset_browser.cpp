#include "ui/dataset/dataset_browser.h"

#include <QFileDialog>

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "dataset/parts/splits.h"
#include "ui/dataset/edit_bar.h"
#include "ui/dataset/filter_bar.h"
#include "ui/dataset/item_view.h"
#include "ui/dataset/reading_offers.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kPanelWidth = 340;
constexpr int kNarrowestPanel = 280;

QString describeScan(const DatasetModel& dataset) {
    const DatasetModel::Scan& scan = dataset.scan();
    const DatasetSummary& summary = dataset.summary();
    if (scan.running) return Tr::tr("Scanning... %1 of %2").arg(scan.done).arg(scan.total);
    const QString training = Tr::tr("%1 of %2 will train").arg(summary.usable - summary.heldOut).arg(scan.total);
    return summary.heldOut > 0 ? Tr::tr("%1, and %2 held out").arg(training).arg(summary.heldOut) : training;
}

/// Without a medium, a dataset of any will do.
Invitation invitationFor(std::optional<Medium> medium) {
    if (medium) return presentationOf(*medium).dataset.invitation;
    return {.icon = "folder",
            .title = Tr::tr("Drop clips, recordings or texts here"),
            .hint = Tr::tr(
                "Give each clip or recording its text in a .txt file of the same name, or use the list from another "
                "trainer. Your clips and recordings are never changed."),
            .offersStarter = true};
}

}  // namespace

DatasetBrowser::DatasetBrowser(Workspace& workspace, DatasetModel& dataset, std::function<void(const fs::path&)> choose)
    : m_dataset(dataset), m_sound(workspace.sound), m_choose(std::move(choose)), m_list(new ItemList(dataset)) {
    m_summary->setObjectName("dataset-summary");
    m_target->setObjectName("dataset-target");
    m_toolbar =
        group(row({grow(column({row({m_path, m_summary, grow()}, space::kMedium), m_target}, 0)), buildChoosers(false)},
                  space::kMedium));
    m_content = buildContent();
    m_invitation = column({});
    m_empty = card(m_invitation);
    m_splitAll = button("split-all", Tr::tr("Split at pauses"), [this] {
        std::vector<DatasetItem> recordings;
        std::ranges::copy_if(m_dataset.items(), std::back_inserter(recordings), needsSplitting);
        m_dataset.split(std::move(recordings));
    });
    m_splitOffer->addButton(m_splitAll);
    setLayout(column({m_toolbar, m_error, new EncodingOffer(dataset), new CaptionOffer(dataset), m_splitOffer,
                      m_editError, grow(m_content), grow(m_empty)}));

    connect(&dataset, &DatasetModel::scanChanged, this, &DatasetBrowser::showScan);
    connect(&dataset, &DatasetModel::editingChanged, this, &DatasetBrowser::showEditing);
    connect(m_list, &ItemList::changed, this, &DatasetBrowser::showItem);
    connect(&dataset.tokens(), &TokenCounter::learned, this, &DatasetBrowser::showInvitation);
    showScan();
    showEditing();
    showItem();
    // Another page may have edited the same files.
    dataset.refresh();
}

QLayout* DatasetBrowser::buildChoosers(bool prominent) {
    const auto chooseFolder = [this] {
        const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Choose a dataset folder"));
        if (!folder.isEmpty()) m_choose(toPath(folder));
    };
    const auto chooseList = [this] {
        const QString file = QFileDialog::getOpenFileName(
            window(), Tr::tr("Choose a list or a file of texts"), {},
            Tr::tr("Datasets (%1)").arg("*.csv *.tsv *.json *.jsonl *.ndjson *.toml *.txt *.md *.list *.scp"));
        if (!file.isEmpty()) m_choose(toPath(file));
    };
    if (!prominent) {
        return row({button("rescan", Tr::tr("Scan again"), [this] { m_dataset.scanAgain(); }),
                    button("change-dataset", Tr::tr("Choose a folder..."), chooseFolder),
                    button("change-list", Tr::tr("Choose a file..."), chooseList)});
    }
    QBoxLayout* choosers = row({primaryButton("choose-dataset", Tr::tr("Choose a folder..."), chooseFolder),
                                button("choose-list", Tr::tr("Choose a file..."), chooseList)});
    if (invitationFor(m_dataset.wantedMedium()).offersStarter) {
        choosers->addWidget(
            button("starter-dataset", Tr::tr("Use the starter's clips"), [this] { m_choose(kStarter); }));
    }
    return choosers;
}

QWidget* DatasetBrowser::buildContent() {
    m_editCaption = new QAction(this);
    m_editCaption->setShortcuts({Qt::Key_Return, Qt::Key_Enter, Qt::Key_F2});
    m_list->offer(m_editCaption);
    connect(m_editCaption, &QAction::triggered, this, [this] { m_panel->editor()->setFocus(); });
    connect(m_list, &ItemList::opened, m_editCaption, [this] {
        if (m_editCaption->isVisible()) m_editCaption->trigger();
    });
    m_play = new QAction(Tr::tr("Play or pause"), this);
    m_play->setShortcut(Qt::Key_Space);
    m_list->offer(m_play);
    connect(m_play, &QAction::triggered, this, [this] { m_panel->togglePlaying(); });
    addAction({}, Qt::CTRL | Qt::Key_P, this, [this] { m_panel->togglePlaying(); });

    auto* filters = new FilterBar(m_dataset, *m_list);
    auto* edits = new EditBar(m_dataset, *m_list);
    addAction({}, QKeySequence::Find, filters, &FilterBar::focusSearch);
    addAction({}, Qt::CTRL | Qt::Key_H, edits, &EditBar::showCaptionTools);

    m_panes->setChildrenCollapsible(false);
    m_panes->setHandleWidth(space::kSmall);
    m_panes->addWidget(card(column({m_progress, grow(m_list)}), space::kSmall));
    m_panes->setStretchFactor(0, 1);
    return group(column({filters, grow(m_panes), edits}));
}

void DatasetBrowser::fitPanel() {
    const Medium medium = m_dataset.medium();
    if (std::exchange(m_panelMedium, medium) == medium) return;
    delete std::exchange(m_panel, nullptr);
    const DatasetPresentation presentation = presentationOf(medium).dataset;
    m_panel = presentation.makePanel(m_dataset, m_sound);
    m_panel->setMinimumWidth(kNarrowestPanel);
    m_panes->addWidget(m_panel);
    m_panes->setSizes({kPanelWidth, kPanelWidth});
    m_play->setVisible(m_panel->playsSound());
    if (presentation.captions) m_editCaption->setText(presentation.captions->edit);
    m_editCaption->setVisible(m_panel->editor() != nullptr);
    if (m_panel->editor() == nullptr) return;
    connect(m_panel->editor(), &CaptionEditor::left, this,
            [this](int rows) { rows == 0 ? m_list->setFocus() : m_list->moveBy(rows); });
}

void DatasetBrowser::showInvitation() {
    const Invitation invitation = invitationFor(m_dataset.wantedMedium());
    if (std::exchange(m_invitationTitle, invitation.title) == invitation.title) return;
    clearLayout(*m_invitation);
    m_invitation->addWidget(emptyState(invitation.icon, invitation.title, invitation.hint, group(buildChoosers(true))));
}

void DatasetBrowser::showSplitOffer() {
    const DatasetSummary& summary = m_dataset.summary();
    const auto unchecked = summary.problems.find(ProblemKind::Unchecked);
    m_splitAll->setVisible(summary.needingSplit > 0);
    m_splitAll->setEnabled(!m_dataset.scan().running && m_dataset.editing().unsaved == 0);
    if (m_dataset.editing().isSplitting) {
        m_splitOffer->setMessage(Tone::Info, Tr::tr("Looking for pauses..."));
    } else if (summary.needingSplit > 0 && !summary.problems.contains(ProblemKind::OtherMedium)) {
        m_splitOffer->setMessage(Tone::Warning, Tr::tr("Recordings left out for lasting over 30 seconds: %1. Split "
                                                       "them to train on them; the files stay as they are.")
                                                    .arg(summary.needingSplit));
    } else if (unchecked != summary.problems.end()) {
        m_splitOffer->setMessage(
            Tone::Info,
            Tr::tr("Parts whose transcript was divided by guesswork: %1. Listen to each, then correct or confirm it.")
                .arg(unchecked->second));
    } else {
        m_splitOffer->clear();
    }
}

void DatasetBrowser::showScan() {
    const DatasetModel::Scan& scan = m_dataset.scan();
    const bool chosen = !m_dataset.path().empty() && !scan.error;
    m_toolbar->setVisible(chosen);
    m_content->setVisible(chosen);
    m_empty->setVisible(!chosen);
    m_path->setText(formatSource(m_dataset.path()));
    m_summary->setText(describeScan(m_dataset));
    const Target& target = m_dataset.target();
    const bool suitsJob = m_dataset.medium() == target.medium;
    m_target->setText(suitsJob ? presentationOf(target.medium).dataset.describe(m_dataset.summary(), target.source)
                               : QString());
    showInvitation();
    showSplitOffer();
    m_progress->setVisible(scan.running);
    setProgress(*m_progress, scan.done, scan.total);

    if (scan.error) {
        m_error->setMessage(Tone::Danger, say(*scan.error));
    } else if (scan.total > 0 && hasProblem(m_dataset.items().front(), ProblemKind::OtherMedium)) {
        m_error->setMessage(Tone::Danger, say(m_dataset.items().front().problems.front()));
    } else if (chosen && !scan.running && m_dataset.usableCount() + m_dataset.summary().needingSplit == 0) {
        const QString advice =
            scan.total == 0 ? Tr::tr("Nothing here can be trained on. Choose a folder of clips, recordings or texts.")
                            : Tr::tr("Nothing here can be trained on yet. Choose an item to see why.");
        m_error->setMessage(Tone::Danger, (advice + '\n' + m_dataset.explain(scan.notes)).trimmed());
    } else {
        m_error->setMessage(Tone::Warning, m_dataset.explain(scan.notes));
    }
}

void DatasetBrowser::showEditing() {
    const DatasetModel::Editing& editing = m_dataset.editing();
    QString text = editing.error ? m_dataset.explain({*editing.error}) : QString();
    if (editing.error && !editing.refusedCaption.empty()) {
        constexpr int kMostShown = 2000;
        text += '\n' + Tr::tr("You had typed: %1").arg(QString::fromStdString(editing.refusedCaption).left(kMostShown));
    }
    m_editError->setMessage(Tone::Danger, text);
    showSplitOffer();
}

void DatasetBrowser::showItem() {
    fitPanel();
    const DatasetItem* item = m_list->current();
    m_panel->setVisible(item != nullptr);
    if (item != nullptr) m_panel->setItem(*item);
}

}  // namespace danlu
