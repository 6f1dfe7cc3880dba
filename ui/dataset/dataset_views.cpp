#include "ui/dataset/dataset_views.h"

#include <QHeaderView>
#include <QPainter>
#include <QResizeEvent>
#include <QScrollBar>
#include <QStyledItemDelegate>

#include "app/preferences/language.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

constexpr qreal kLeftOutOpacity = 0.4;

Tone toneOf(ItemStatus status) {
    switch (status) {
        case ItemStatus::Unusable:
            return Tone::Danger;
        case ItemStatus::Flagged:
        case ItemStatus::Unsure:
            return Tone::Warning;
        case ItemStatus::Drafted:
        case ItemStatus::HeldOut:
        case ItemStatus::Trimmed:
            return Tone::Info;
        case ItemStatus::Trains:
            return Tone::Success;
        default:
            return Tone::Neutral;
    }
}

void drawLine(QPainter& painter, const QRect& area, const QString& text, Qt::TextElideMode mode) {
    painter.drawText(area, Qt::AlignVCenter | Qt::TextSingleLine,
                     painter.fontMetrics().elidedText(text, mode, area.width()));
}

class TileDelegate : public QStyledItemDelegate {
public:
    TileDelegate(const DatasetRows& rows, Thumbnails& thumbnails, TileStyle style, QListView& view)
        : QStyledItemDelegate(&view), m_rows(rows), m_thumbnails(thumbnails), m_style(std::move(style)), m_view(view) {}

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return m_view.gridSize();
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Theme& colors = theme();
        const bool isSelected = option.state.testFlag(QStyle::State_Selected);
        if (isSelected || option.state.testFlag(QStyle::State_HasFocus)) {
            drawPanel(*painter, option.rect.adjusted(1, 1, -1, -1), colors.wash(colors.accent, isSelected ? 0.1F : 0),
                      index.row() == m_view.currentIndex().row() ? colors.accent : colors.wash(colors.accent, 0.4F));
        }
        painter->setFont(fontFor(TextRole::Caption));
        const int lineHeight = painter->fontMetrics().height();
        const QRect inner = option.rect.adjusted(space::kSmall, space::kSmall, -space::kSmall, -space::kTiny);
        const QRect picture = inner.adjusted(0, 0, 0, (-2 * lineHeight) - space::kTiny);
        paintPicture(*painter, picture, m_rows.item(index.row()));

        const QRect line(inner.left(), picture.bottom() + space::kTiny, inner.width(), lineHeight);
        const QString length =
            m_style.showsDuration ? index.siblingAtColumn(DatasetRows::Duration).data().toString() : QString();
        const int lengthWidth = length.isEmpty() ? 0 : painter->fontMetrics().horizontalAdvance(length) + space::kSmall;
        painter->setPen(colors.text);
        drawLine(*painter, line.adjusted(0, 0, -lengthWidth, 0), index.data().toString(), Qt::ElideMiddle);
        painter->setPen(colors.muted);
        painter->drawText(line, Qt::AlignRight | Qt::AlignVCenter, length);
        drawLine(*painter, line.translated(0, lineHeight),
                 index.siblingAtColumn(DatasetRows::Caption).data().toString().left(kLongestLine), Qt::ElideRight);
    }

private:
    /// Eliding shapes all of a text, however little of it shows.
    static constexpr int kLongestLine = 80;

    void paintPicture(QPainter& painter, const QRect& area, const DatasetItem& item) const {
        const Theme& colors = theme();
        const ItemStatus status = statusOf(item);
        drawPanel(painter, area, colors.wash(colors.text, 0.06F));
        const bool mayHaveOne = !item.examined || item.picture || item.sound;
        const QImage thumbnail = mayHaveOne ? m_style.thumbnail(m_thumbnails, item) : QImage();
        painter.save();
        painter.setOpacity(status == ItemStatus::Excluded ? kLeftOutOpacity : 1);
        if (thumbnail.isNull()) {
            m_icon.paint(&painter, QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter, {32, 32}, area));
        } else {
            m_style.draw(painter, area, thumbnail, item);
        }
        painter.restore();
        if (status == ItemStatus::Trains || status == ItemStatus::Pending) return;
        const QRect corner(area.topLeft() + QPoint(space::kTiny, 0), QSize(area.width(), kControlHeight));
        drawBadge(painter, corner, toneOf(status), describeStatus(item));
        if (status == ItemStatus::Flagged && item.draft) {
            drawBadge(painter, corner.translated(0, area.height() - corner.height()), Tone::Info, Tr::tr("Draft"));
        }
    }

    const DatasetRows& m_rows;
    Thumbnails& m_thumbnails;
    TileStyle m_style;
    const QListView& m_view;
    QIcon m_icon = tintedIcon(m_style.icon, theme().wash(theme().text, 0.3F));
};

class CellDelegate : public QStyledItemDelegate {
public:
    CellDelegate(const DatasetRows& rows, QObject* parent) : QStyledItemDelegate(parent), m_rows(rows) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Theme& colors = theme();
        const bool isSelected = option.state.testFlag(QStyle::State_Selected);
        painter->fillRect(option.rect, isSelected ? colors.wash(colors.accent, 0.1F) : colors.card);
        painter->fillRect(QRect(option.rect.bottomLeft(), option.rect.bottomRight()), colors.wash(colors.text, 0.07F));
        const QRect area = option.rect.adjusted(space::kMedium, 0, 0, 0);
        const QString text = index.data().toString();
        if (text.isEmpty()) return;
        const bool isName = index.column() == DatasetRows::Name;
        if (index.column() == DatasetRows::Status) {
            drawBadge(*painter, area, toneOf(statusOf(m_rows.item(index.row()))), text);
        } else {
            painter->setFont(fontFor(TextRole::Caption));
            painter->setPen(isName || index.column() == DatasetRows::Caption ? colors.text : colors.muted);
            drawLine(*painter, area, text, isName ? Qt::ElideMiddle : Qt::ElideRight);
        }
    }

private:
    const DatasetRows& m_rows;
};

void dress(QAbstractItemView& view, const char* name) {
    view.setObjectName(name);
    view.setAccessibleName(Tr::tr("Items of the dataset"));
    view.setFrameShape(QFrame::NoFrame);
    view.setSelectionMode(QAbstractItemView::ExtendedSelection);
    view.setSelectionBehavior(QAbstractItemView::SelectRows);
    view.setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    view.setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    view.setContextMenuPolicy(Qt::ActionsContextMenu);
    view.setTabKeyNavigation(false);
}

}  // namespace

DatasetGrid::DatasetGrid(DatasetRows& rows, Thumbnails& thumbnails) : m_rows(rows), m_thumbnails(thumbnails) {
    dress(*this, "items");
    setFlow(LeftToRight);
    setWrapping(true);
    setResizeMode(Adjust);
    setUniformItemSizes(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    QListView::setModel(&rows);

    // Thumbnails arrive far faster than the eye needs.
    auto* repaint = new QTimer(this);
    repaint->setSingleShot(true);
    repaint->setInterval(40);
    connect(repaint, &QTimer::timeout, viewport(), qOverload<>(&QWidget::update));
    connect(&thumbnails, &Thumbnails::arrived, this, [repaint] {
        if (!repaint->isActive()) repaint->start();
    });
}

void DatasetGrid::setTiles(const std::optional<TileStyle>& style) {
    m_style = style;
    if (!style) return;
    QAbstractItemDelegate* before = itemDelegate();
    setItemDelegate(new TileDelegate(m_rows, m_thumbnails, *style, *this));
    delete before;
    fitTiles();
}

void DatasetGrid::resizeEvent(QResizeEvent* event) {
    fitTiles();
    QListView::resizeEvent(event);
}

void DatasetGrid::fitTiles() {
    if (!m_style) return;
    // Tiles stretch to fill the row. Room for the scroll bar is always kept, or its coming and going would reflow them.
    const int room = width() - verticalScrollBar()->sizeHint().width() - 2;
    const int tileWidth = room / std::max(1, room / m_style->narrowest);
    const int textHeight = 2 * QFontMetrics(fontFor(TextRole::Caption)).height();
    setGridSize({tileWidth, m_style->pictureHeight(tileWidth) + textHeight + space::kSmall});
}

DatasetTable::DatasetTable(DatasetRows& rows) : m_rows(rows) {
    dress(*this, "item-table");
    setShowGrid(false);
    setItemDelegate(new CellDelegate(rows, this));
    QTableView::setModel(&rows);
    verticalHeader()->hide();
    setCornerWidget(new QWidget);
    verticalHeader()->setMinimumSectionSize(kControlHeight);
    verticalHeader()->setDefaultSectionSize(kControlHeight);
    QHeaderView& header = *horizontalHeader();
    header.setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    header.setHighlightSections(false);
    header.setFont(fontFor(TextRole::Caption));
    setTextColor(header, theme().muted);
    header.setSortIndicator(DatasetRows::Name, Qt::AscendingOrder);
    setSortingEnabled(true);
}

void DatasetTable::setColumns(const TableStyle& style) {
    m_rows.setCaptionTitle(style.captionTitle);
    m_widensCaption = style.widensCaption;
    QHeaderView& header = *horizontalHeader();
    header.setStretchLastSection(false);
    for (int column = 0; column < DatasetRows::ColumnCount; ++column) header.hideSection(column);
    for (const auto& [column, width] : style.columns) {
        header.showSection(column);
        header.resizeSection(column, width);
    }
    header.setStretchLastSection(!m_widensCaption);
    if (header.isSectionHidden(header.sortIndicatorSection()))
        header.setSortIndicator(DatasetRows::Name, Qt::AscendingOrder);
    widenCaption();
}

void DatasetTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    if (event->size().width() != event->oldSize().width()) widenCaption();
}

void DatasetTable::widenCaption() {
    if (!m_widensCaption) return;
    constexpr int kNarrowest = 160;
    const int others = horizontalHeader()->length() - columnWidth(DatasetRows::Caption);
    setColumnWidth(DatasetRows::Caption, std::max(kNarrowest, viewport()->width() - others));
}

}  // namespace danlu
