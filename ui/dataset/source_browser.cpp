#include "ui/dataset/source_browser.h"

#include <QApplication>
#include <QHeaderView>
#include <QMenu>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "dataset/parts/splits.h"
#include "ui/dataset/dataset_toolbar.h"
#include "ui/dataset/edit_bar.h"
#include "ui/dataset/filter_bar.h"
#include "ui/dataset/group_panel.h"
#include "ui/dataset/item_view.h"
#include "ui/dataset/preparing/preparation_banner.h"
#include "ui/dataset/preparing/review_offer.h"
#include "ui/dataset/reading_offers.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kPanelWidth = 340;
constexpr int kNarrowestPanel = 280;

/// Without a medium, a dataset of any will do.
Invitation invitationFor(std::optional<Medium> medium) {
    if (medium) return presentationOf(*medium).dataset.invitation;
    return {.icon = "folder",
            .title = Tr::tr("Drop clips, recordings or texts here"),
            .hint = Tr::tr("A folder, or one long video or recording. Danlu can split them and write their captions or "
                           "transcripts, and reads other trainers' lists. Your files are never changed."),
            .offersStarter = true};
}

}  // namespace

SourceBrowser::SourceBrowser(Workspace& workspace, DatasetModel& dataset, DatasetPicker picker, DatasetPicker addSource)
    : m_workspace(workspace), m_dataset(dataset), m_picker(std::move(picker)), m_list(new ItemList(dataset)) {
    auto* groups = new GroupPanel(dataset);
    m_toolbar = group(column({new DatasetToolbar(workspace, dataset, m_picker, std::move(addSource), groups), groups}));
    m_content = buildContent();
    m_invitation = column({});
    m_empty = card(m_invitation);
    m_splitAll = button("split-all", Tr::tr("Split at pauses"), [this] {
        std::vector<DatasetItem> recordings;
        std::ranges::copy_if(m_dataset.items(), std::back_inserter(recordings), needsSplitting);
        m_dataset.split(std::move(recordings));
    });
    m_splitOffer->addButton(m_splitAll);
    auto* review =
        new ReviewOffer(dataset, [this] { proofread(); }, [this] { m_filters->choose(flaggedGroup(m_dataset)); });
    m_offers = group(column({new CaptionOffer(dataset), m_splitOffer, review}));
    setLayout(
        column({m_toolbar, m_error, new EncodingOffer(dataset), new PreparationBanner(workspace.preparation, dataset),
                m_offers, m_editError, grow(m_content), grow(m_empty)}));

    connect(&workspace.preparation, &Preparation::changed, this, &SourceBrowser::followPreparation);
    connect(&dataset, &DatasetModel::scanChanged, this, &SourceBrowser::showScan);
    connect(&dataset, &DatasetModel::editingChanged, this, &SourceBrowser::showEditing);
    connect(m_list, &ItemList::changed, this, &SourceBrowser::showItem);
    connect(&dataset.tokens(), &TokenCounter::learned, this, &SourceBrowser::showInvitation);
    showScan();
    showEditing();
    showItem();
    // Another page may have edited the same files.
    dataset.refresh();
}

QLayout* SourceBrowser::buildChoosers() {
    QBoxLayout* choosers =
        row({primaryButton("choose-dataset", Tr::tr("Choose a folder..."), [this] { m_picker.pickFolder(window()); }),
             button("choose-list", Tr::tr("Choose a file..."), [this] { m_picker.pickFile(window()); })});
    if (!m_picker.recent().isEmpty()) {
        QPushButton* recent = button("recent-datasets", Tr::tr("Recent..."), [] {});
        auto* menu = new QMenu(recent);
        m_picker.listRecent(*menu);
        connect(recent, &QPushButton::clicked, menu,
                [recent, menu] { menu->popup(recent->mapToGlobal(recent->rect().bottomLeft())); });
        choosers->addWidget(recent);
    }
    if (invitationFor(m_dataset.wantedMedium()).offersStarter) {
        choosers->addWidget(
            button("starter-dataset", Tr::tr("Use the starter's clips"), [this] { m_picker.choose(kStarter); }));
    }
    return choosers;
}

QWidget* SourceBrowser::buildContent() {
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

    m_filters = new FilterBar(m_dataset, *m_list);
    auto* edits = new EditBar(m_dataset, *m_list);
    addAction({}, QKeySequence::Find, m_filters, &FilterBar::focusSearch);
    addAction({}, Qt::CTRL | Qt::Key_H, edits, &EditBar::showCaptionTools);

    m_panes->setChildrenCollapsible(false);
    m_panes->setHandleWidth(space::kSmall);
    m_listColumn = column({m_progress, grow(m_list)}, space::kTiny);
    m_panes->addWidget(card(m_listColumn, space::kSmall));
    m_panes->setStretchFactor(0, 1);
    return group(column({m_filters, grow(m_panes), edits}));
}

void SourceBrowser::fitPanel() {
    const Medium medium = m_dataset.medium();
    if (std::exchange(m_panelMedium, medium) == medium) return;
    if (m_panel != nullptr) delete m_panel->timelineBar();
    delete std::exchange(m_panel, nullptr);
    const DatasetPresentation presentation = presentationOf(medium).dataset;
    m_panel = presentation.makePanel(m_dataset, m_workspace.sound);
    m_panel->setMinimumWidth(kNarrowestPanel);
    m_panes->addWidget(m_panel);
    m_panes->setSizes({kPanelWidth, kPanelWidth});
    if (TimelineBar* bar = m_panel->timelineBar()) {
        m_listColumn->addWidget(bar);
        connect(&bar->timeline(), &Timeline::picked, this, [this](double seconds) {
            // The search or the filter may hide that part.
            if (!m_list->selectPartAt(seconds)) {
                m_filters->showAll();
                m_list->selectPartAt(seconds);
            }
        });
    }
    m_play->setVisible(m_panel->playsSound());
    if (presentation.captions) m_editCaption->setText(presentation.captions->edit);
    m_editCaption->setVisible(m_panel->editor() != nullptr);
    if (m_panel->editor() == nullptr) return;
    connect(m_panel->editor(), &CaptionEditor::left, this,
            [this](int rows) { rows == 0 ? m_list->setFocus() : m_list->moveBy(rows); });
}

void SourceBrowser::showInvitation() {
    const Invitation invitation = invitationFor(m_dataset.wantedMedium());
    if (std::exchange(m_invitationTitle, invitation.title) == invitation.title) return;
    clearLayout(*m_invitation);
    m_invitation->addWidget(emptyState(invitation.icon, invitation.title, invitation.hint, group(buildChoosers())));
}

void SourceBrowser::showSplitOffer() {
    const DatasetSummary& summary = m_dataset.summary();
    const auto unchecked = std::ranges::count_if(m_dataset.items(), [](const DatasetItem& item) {
        return !item.draft && hasProblem(item, ProblemKind::Unchecked);
    });
    m_splitAll->setVisible(summary.needingSplit > 0);
    m_splitAll->setEnabled(!m_dataset.scan().running && m_dataset.editing().unsaved == 0);
    if (m_dataset.editing().isSplitting) {
        m_splitOffer->setMessage(Tone::Info, Tr::tr("Looking for pauses..."));
    } else if (summary.needingSplit > 0 && !summary.problems.contains(ProblemKind::OtherMedium)) {
        m_splitOffer->setMessage(Tone::Warning, Tr::tr("Recordings left out for lasting over 30 seconds: %1. Prepare "
                                                       "this dataset to cut them at their sentences.")
                                                    .arg(summary.needingSplit));
    } else if (unchecked > 0) {
        m_splitOffer->setMessage(
            Tone::Info,
            Tr::tr("Parts whose transcript was divided by guesswork: %1. Listen to each, then correct or confirm it.")
                .arg(unchecked));
    } else {
        m_splitOffer->clear();
    }
}

void SourceBrowser::showScan() {
    const DatasetModel::Scan& scan = m_dataset.scan();
    const bool chosen = !m_dataset.path().empty() && !scan.error;
    const bool hadFocus = m_empty->isAncestorOf(QApplication::focusWidget());
    m_toolbar->setVisible(chosen);
    m_content->setVisible(chosen);
    // The focus of a button that is hidden would go to the first widget of the window.
    if (chosen && hadFocus) m_list->setFocus();
    m_empty->setVisible(!chosen);
    if (scan.total > 0 && m_dataset.path() != kStarter &&
        std::exchange(m_remembered, m_dataset.path()) != m_dataset.path())
        m_workspace.preferences.addRecentDataset(m_dataset.path());
    followPreparation();
    showInvitation();
    showSplitOffer();
    m_progress->setVisible(scan.running);
    setProgress(*m_progress, scan.done, scan.total);
    showError();
}

void SourceBrowser::followPreparation() {
    const Preparation& preparation = m_workspace.preparation;
    const bool isOwn = preparation.isRunning() && preparation.request().path == m_dataset.path();
    m_offers->setVisible(!isOwn);
    // The preparation looks at the pictures first, and the two should not do that at once.
    const bool isChecking = isOwn && preparation.stage() == Preparation::Stage::Files;
    if (!isChecking && m_workspace.preferences.wasChecked(m_dataset.path())) m_dataset.checkQuality();
}

void SourceBrowser::proofread() {
    m_filters->choose(draftGroup(m_dataset));
    const bool hasConfidence =
        std::ranges::count(m_list->presentation().table.columns, DatasetRows::Confidence, &TableStyle::Column::id) > 0;
    if (hasConfidence) m_list->header().setSortIndicator(DatasetRows::Confidence, Qt::AscendingOrder);
    m_list->selectRow(0);
    m_panel->editor()->setFocus();
}

void SourceBrowser::showError() {
    const DatasetModel::Scan& scan = m_dataset.scan();
    const DatasetSummary& summary = m_dataset.summary();
    // What only lacks a text, or is too long, has an offer of its own.
    const bool canBePrepared = summary.needingSplit > 0 || summary.leftOut.contains(ProblemKind::NoCaption) ||
                               summary.leftOut.contains(ProblemKind::NoTranscript);
    if (scan.error) {
        m_error->setMessage(Tone::Danger, say(*scan.error));
    } else if (scan.total > 0 && hasProblem(m_dataset.items().front(), ProblemKind::OtherMedium)) {
        m_error->setMessage(Tone::Danger, say(m_dataset.items().front().problems.front()));
    } else if (!m_dataset.path().empty() && !scan.running && summary.usable == 0 && !canBePrepared) {
        const QString advice =
            scan.total == 0 ? Tr::tr("Nothing here can be trained on. Choose a folder of clips, recordings or texts.")
                            : Tr::tr("Nothing here can be trained on yet. Choose an item to see why.");
        m_error->setMessage(Tone::Danger, (advice + '\n' + m_dataset.explain(scan.notes)).trimmed());
    } else {
        m_error->setMessage(Tone::Warning, m_dataset.explain(scan.notes));
    }
}

void SourceBrowser::showEditing() {
    const DatasetModel::Editing& editing = m_dataset.editing();
    QString text = editing.error ? m_dataset.explain({*editing.error}) : QString();
    if (editing.error && !editing.refusedCaption.empty()) {
        constexpr int kMostShown = 2000;
        text += '\n' + Tr::tr("You had typed: %1").arg(QString::fromStdString(editing.refusedCaption).left(kMostShown));
    }
    m_editError->setMessage(Tone::Danger, text);
    showSplitOffer();
}

void SourceBrowser::showItem() {
    fitPanel();
    const DatasetItem* item = m_list->current();
    m_panel->setVisible(item != nullptr);
    if (item != nullptr) return m_panel->setItem(*item);
    if (m_panel->timelineBar() != nullptr) m_panel->timelineBar()->hide();
}

}  // namespace danlu
