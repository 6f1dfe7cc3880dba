#include "ui/dataset/dataset_views.h"

#include <QHeaderView>
#include <QPainter>
#include <QResizeEvent>
#include <QScrollBar>
#include <QStyledItemDelegate>

#include "app/playback/sound_images.h"
#include "app/preferences/language.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

constexpr int kNarrowestTile = 150;
constexpr int kNarrowestSoundTile = 200;
constexpr int kWaveformHeight = 72;
constexpr qreal kLeftOutOpacity = 0.4;

Tone toneOf(ItemStatus status) {
    switch (status) {
        case ItemStatus::Unusable:
            return Tone::Danger;
        case ItemStatus::Flagged:
            return Tone::Warning;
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
    TileDelegate(const DatasetRows& rows, Thumbnails& thumbnails, QListView& view)
        : QStyledItemDelegate(&view), m_rows(rows), m_thumbnails(thumbnails), m_view(view) {}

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
        const QString length = m_rows.medium() == Medium::Voice
                                   ? index.siblingAtColumn(DatasetRows::Duration).data().toString()
                                   : QString();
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
        const bool isVoice = m_rows.medium() == Medium::Voice;
        QImage thumbnail;
        if (!item.examined || item.picture || item.sound) {
            thumbnail = isVoice ? m_thumbnails.waveformOf(item) : m_thumbnails.of(item);
        }
        painter.save();
        painter.setOpacity(status == ItemStatus::Excluded ? kLeftOutOpacity : 1);
        if (thumbnail.isNull()) {
            (isVoice ? m_noSound : m_noPicture)
                .paint(&painter, QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter, {32, 32}, area));
        } else if (isVoice) {
            painter.setRenderHint(QPainter::SmoothPixmapTransform);
            painter.drawImage(
                area.adjusted(space::kTiny, space::kTiny, -space::kTiny, -space::kTiny),
                tinted(thumbnail, item.usable ? colors.wash(colors.accent, 0.75F) : colors.wash(colors.text, 0.35F)));
        } else {
            drawPicture(painter, area, thumbnail);
        }
        painter.restore();
        if (status == ItemStatus::Trains || status == ItemStatus::Pending) return;
        const QRect corner(area.topLeft() + QPoint(space::kTiny, 0), QSize(area.width(), kControlHeight));
        drawBadge(painter, corner, toneOf(status), describeStatus(item));
    }

    const DatasetRows& m_rows;
    Thumbnails& m_thumbnails;
    const QListView& m_view;
    QIcon m_noPicture = tintedIcon("film", theme().wash(theme().text, 0.3F));
    QIcon m_noSound = tintedIcon("sound", theme().wash(theme().text, 0.3F));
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

DatasetGrid::DatasetGrid(DatasetRows& rows, Thumbnails& thumbnails) : m_rows(rows) {
    dress(*this, "items");
    setFlow(LeftToRight);
    setWrapping(true);
    setResizeMode(Adjust);
    setUniformItemSizes(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setItemDelegate(new TileDelegate(rows, thumbnails, *this));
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

void DatasetGrid::resizeEvent(QResizeEvent* event) {
    fitTiles();
    QListView::resizeEvent(event);
}

void DatasetGrid::fitTiles() {
    // Tiles stretch to fill the row. Room for the scroll bar is always kept, or its coming and going would reflow them.
    const int room = width() - verticalScrollBar()->sizeHint().width() - 2;
    const bool isVoice = m_rows.medium() == Medium::Voice;
    const int tileWidth = room / std::max(1, room / (isVoice ? kNarrowestSoundTile : kNarrowestTile));
    const int textHeight = 2 * QFontMetrics(fontFor(TextRole::Caption)).height();
    setGridSize({tileWidth, (isVoice ? kWaveformHeight : tileWidth * 2 / 3) + textHeight + space::kSmall});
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

void DatasetTable::fitColumns() {
    constexpr std::array<int, DatasetRows::ColumnCount> kWidths{132, 124, 200, 124, 80, 100, 72, 88, 104, 92, 100};
    QHeaderView& header = *horizontalHeader();
    for (int column = 0; column < DatasetRows::ColumnCount; ++column) {
        header.resizeSection(column, kWidths.at(column));
        header.setSectionHidden(column, !m_rows.shows(column));
    }
    header.setStretchLastSection(m_rows.medium() == Medium::Video);
    if (m_rows.medium() == Medium::Voice) header.resizeSection(DatasetRows::Status, 144);
    if (!m_rows.shows(header.sortIndicatorSection())) header.setSortIndicator(DatasetRows::Name, Qt::AscendingOrder);
    widenWords();
}

void DatasetTable::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    if (event->size().width() != event->oldSize().width()) widenWords();
}

void DatasetTable::widenWords() {
    // They are what tells recordings and texts apart.
    if (m_rows.medium() == Medium::Video) return;
    constexpr int kNarrowest = 160;
    const int others = horizontalHeader()->length() - columnWidth(DatasetRows::Caption);
    setColumnWidth(DatasetRows::Caption, std::max(kNarrowest, viewport()->width() - others));
}

}  // namespace danlu
