#include "ui/history/job_table.h"

#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QMessageBox>
#include <QPainter>
#include <QStyledItemDelegate>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/job/dialogs/delete_dialog.h"
#include "ui/job/dialogs/move_dialog.h"
#include "ui/media/presentation.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kColumnWidth = 100;
constexpr int kBarWidth = 40;
constexpr int kJobPictureSide = 40;
constexpr int kTickWidth = 40;

JobStatus statusAt(const QModelIndex& index) {
    return static_cast<JobStatus>(index.data(JobHistory::StatusRole).toInt());
}

fs::path folderAt(const QModelIndex& index) {
    return toPath(index.data(JobHistory::FolderRole).toString());
}

class JobDelegate : public QStyledItemDelegate {
public:
    explicit JobDelegate(JobTable* table) : QStyledItemDelegate(table), m_table(table) {
        for (const Medium medium : kAllMedia) m_icons[medium] = presentationOf(medium).previews.icon;
    }

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {kColumnWidth, kJobPictureSide + space::kMedium};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Theme& colors = theme();
        const bool marked = option.state.testAnyFlags(QStyle::State_Selected | QStyle::State_MouseOver);
        painter->fillRect(option.rect, marked ? colors.wash(colors.text, 0.05F) : colors.card);
        painter->fillRect(QRect(option.rect.bottomLeft(), option.rect.bottomRight()), colors.wash(colors.text, 0.07F));

        QRect area = option.rect.adjusted(space::kMedium, 0, -space::kSmall, 0);
        const QString text = index.data().toString();
        const Tone tone = toneOf(statusAt(index));
        if (index.column() == JobHistory::Status) {
            drawBadge(*painter, area, tone, text);
            return;
        }
        if (index.column() == JobHistory::Progress) {
            const QRectF bar(area.left(), area.center().y() - 2, kBarWidth, 6);
            drawBar(*painter, bar, index.data(JobHistory::FractionRole).toDouble(), colors.of(tone));
            area.setLeft(area.left() + kBarWidth + space::kSmall);
        }
        const bool isName = index.column() == JobHistory::Name;
        if (isName && m_table->hasTicks()) {
            QStyleOptionButton box;
            box.rect = {area.left(), area.center().y() - 7, 16, 16};
            box.state = m_table->isTicked(folderAt(index)) ? QStyle::State_On : QStyle::State_Off;
            m_table->style()->drawPrimitive(QStyle::PE_IndicatorCheckBox, &box, painter);
            area.setLeft(option.rect.left() + kTickWidth);
        }
        if (isName) return drawName(*painter, area, index);
        painter->setFont(fontFor(TextRole::Body));
        painter->setPen(colors.muted);
        painter->drawText(area, Qt::AlignVCenter,
                          painter->fontMetrics().elidedText(text, Qt::ElideRight, area.width()));
    }

private:
    void drawName(QPainter& painter, QRect area, const QModelIndex& index) const {
        const QRect tile(area.left(), area.center().y() - (kJobPictureSide / 2), kJobPictureSide, kJobPictureSide);
        if (const auto picture = index.data(JobHistory::ThumbnailRole).value<QImage>(); picture.isNull()) {
            drawPanel(painter, tile, theme().wash(theme().text, 0.06F));
            tintedIcon(m_icons.at(static_cast<Medium>(index.data(JobHistory::MediumRole).toInt())), theme().muted)
                .paint(&painter, tile.adjusted(10, 10, -10, -10));
        } else {
            const int side = std::min(picture.width(), picture.height());
            drawPicture(painter, tile,
                        picture.copy((picture.width() - side) / 2, (picture.height() - side) / 2, side, side));
        }
        area.setLeft(tile.right() + space::kMedium);
        const auto drawLine = [&](const QString& words, TextRole role, int top) {
            painter.setFont(fontFor(role));
            painter.setPen(role == TextRole::Strong ? theme().text : theme().muted);
            painter.drawText(QRect(area.left(), top, area.width(), kJobPictureSide / 2), Qt::AlignVCenter,
                             painter.fontMetrics().elidedText(words, Qt::ElideMiddle, area.width()));
        };
        drawLine(index.data().toString(), TextRole::Strong, tile.top());
        drawLine(index.data(JobHistory::SourcesRole).toString(), TextRole::Caption, tile.center().y() + 1);
    }

    JobTable* m_table;
    std::map<Medium, QString> m_icons;
};

void dress(QTreeView& view) {
    view.setObjectName("jobs");
    view.setAccessibleName(Tr::tr("Jobs"));
    view.setFrameShape(QFrame::NoFrame);
    view.setRootIsDecorated(false);
    view.setUniformRowHeights(true);
    view.setContextMenuPolicy(Qt::ActionsContextMenu);
    view.viewport()->setAttribute(Qt::WA_Hover);
    QHeaderView* header = view.header();
    header->setStretchLastSection(false);
    header->setSectionsMovable(false);
    header->setDefaultSectionSize(kColumnWidth);
    header->resizeSection(JobHistory::Progress, kColumnWidth + kBarWidth + space::kPage);
    header->resizeSection(JobHistory::Status, kColumnWidth + space::kSmall);
    header->resizeSection(JobHistory::Created, 156);
    header->resizeSection(JobHistory::Disk, 84);
    header->hideSection(JobHistory::Disk);
    header->setSectionResizeMode(JobHistory::Name, QHeaderView::Stretch);
    header->setFont(fontFor(TextRole::Caption));
    setTextColor(*header, theme().muted);
}

}  // namespace

JobTable::JobTable(Workspace& workspace, Navigator& navigator)
    : m_filter(new QSortFilterProxyModel(this)), m_view(new QTreeView) {
    JobHistory& history = workspace.history;
    history.refresh();
    m_filter->setSourceModel(&history);
    m_filter->setFilterRole(JobHistory::SearchRole);
    m_filter->setFilterCaseSensitivity(Qt::CaseInsensitive);
    m_view->setModel(m_filter);
    m_view->setItemDelegate(new JobDelegate(this));
    dress(*m_view);
    QWidget* empty = emptyState("clock", Tr::tr("No jobs yet"),
                                Tr::tr("Jobs appear here, and go on training when you close the window."));
    setLayout(column({m_view, empty}));

    const auto showContent = [this, &history, empty] {
        m_view->setVisible(history.rowCount() > 0);
        empty->setVisible(history.rowCount() == 0);
        if (std::erase_if(m_ticked, [&](const fs::path& folder) { return !history.lists(folder); }) > 0)
            m_ticksChanged();
    };
    connect(&history, &JobHistory::rowsInserted, this, showContent);
    connect(&history, &JobHistory::rowsRemoved, this, showContent);
    connect(&history, &JobHistory::modelReset, this, showContent);
    showContent();

    const auto open = [&navigator](const QModelIndex& index) {
        if (QGuiApplication::mouseButtons() != Qt::RightButton) navigator.showJob(folderAt(index));
    };
    connect(m_view, &QTreeView::clicked, this, open);
    connect(m_view, &QTreeView::activated, this, open);
    addMenu(workspace, navigator);
}

void JobTable::addMenu(Workspace& workspace, Navigator& navigator) {
    m_view->addAction(Tr::tr("Open folder"), this, [this] {
        if (m_view->currentIndex().isValid()) openInDesktop(folderAt(m_view->currentIndex()));
    });
    m_view->addAction(Tr::tr("Clone as a new job..."), this, [this, &workspace, &navigator] {
        if (!m_view->currentIndex().isValid()) return;
        loadClone(workspace.draft.form(), *workspace.history.open(folderAt(m_view->currentIndex())));
        navigator.showWizard(WizardStep::Hardware);
    });
    m_view->addAction(Tr::tr("Move to another machine..."), this, [this, &workspace, &navigator] {
        if (!m_view->currentIndex().isValid()) return;
        const fs::path folder = folderAt(m_view->currentIndex());
        QDialog* dialog = moveDialog(window(), workspace, folder);
        connect(dialog, &QDialog::accepted, this, [&navigator, folder] { navigator.showJob(folder); });
        dialog->open();
    });
    m_view->addAction(Tr::tr("Remove from the list (keeps the files)"), this, [this, &workspace] {
        const JobRecord record = workspace.history.recordOf(folderAt(m_view->currentIndex()));
        if (record.isSettled || record.status == JobStatus::Missing) return workspace.history.forget(record.folder);
        auto* notice = new QMessageBox(QMessageBox::Information, Tr::tr("Danlu"),
                                       Tr::tr("This job has files on another machine that are not here yet, and only a "
                                              "listed job is fetched. Pause it first, or move it."),
                                       QMessageBox::Ok, window());
        notice->setAttribute(Qt::WA_DeleteOnClose);
        notice->open();
    });
    QAction* erase =
        m_view->addAction(Tr::tr("Delete with its files..."), QKeySequence::Delete, this, [this, &workspace] {
            if (m_view->currentIndex().isValid())
                deleteDialog(window(), workspace, folderAt(m_view->currentIndex()))->open();
        });
    erase->setShortcutContext(Qt::WidgetShortcut);
}

void JobTable::offerTicks(std::function<void()> changed) {
    m_ticksChanged = std::move(changed);
    m_view->installEventFilter(this);
    m_view->viewport()->installEventFilter(this);
    m_view->header()->showSection(JobHistory::Disk);
}

void JobTable::resizeEvent(QResizeEvent* /*event*/) {
    // The name needs the room more.
    for (const int column : {JobHistory::Rate, JobHistory::Duration})
        m_view->header()->setSectionHidden(column, width() < 9 * kColumnWidth);
}

bool JobTable::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (const auto* key = dynamic_cast<QKeyEvent*>(event);
        key != nullptr && key->type() == QEvent::KeyPress && key->key() == Qt::Key_Space) {
        toggle(m_view->currentIndex());
        return true;
    }
    const auto* mouse = dynamic_cast<QMouseEvent*>(event);
    if (mouse == nullptr || mouse->button() != Qt::LeftButton || mouse->pos().x() >= kTickWidth) return false;
    if (mouse->type() == QEvent::MouseButtonRelease) toggle(m_view->indexAt(mouse->pos()));
    return true;
}

void JobTable::toggle(const QModelIndex& index) {
    if (!index.isValid()) return;
    if (m_ticked.erase(folderAt(index)) == 0) m_ticked.insert(folderAt(index));
    m_view->viewport()->update();
    m_ticksChanged();
}

void JobTable::setFilter(const QString& text) {
    m_filter->setFilterFixedString(text.trimmed());
}

}  // namespace danlu
