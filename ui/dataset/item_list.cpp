#include "ui/dataset/item_list.h"

#include <QAction>
#include <QScrollBar>
#include <algorithm>

#include "app/preferences/language.h"
#include "dataset/item_name.h"
#include "ui/media/presentation.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

bool holdsTime(const DatasetItem& item, double seconds) {
    const TimeRange range = rangeOf(item);
    const double within = seconds + kShortestPartSeconds / 2 - range.startSeconds;
    return within >= 0 && within < range.seconds;
}

}  // namespace

ItemList::ItemList(DatasetModel& dataset)
    : m_dataset(dataset),
      m_rows(new DatasetRows(dataset, this)),
      m_grid(new DatasetGrid(*m_rows, dataset.thumbnails())),
      m_table(new DatasetTable(*m_rows)),
      m_nothing(emptyState("film", Tr::tr("Nothing matches"), Tr::tr("Change the search or the filter."))),
      m_selection(m_table->selectionModel()) {
    m_grid->setSelectionModel(m_selection);
    for (QWidget* page : std::initializer_list<QWidget*>{m_grid, m_table, m_nothing}) addWidget(page);
    connect(m_grid, &QAbstractItemView::doubleClicked, this, &ItemList::opened);
    connect(m_table, &QAbstractItemView::doubleClicked, this, &ItemList::opened);
    connect(m_selection, &QItemSelectionModel::selectionChanged, this, &ItemList::changed);
    connect(m_selection, &QItemSelectionModel::currentRowChanged, this, [this] {
        if (current() != nullptr) {
            std::tie(m_currentPath, m_currentPart) = std::pair(current()->path, partOf(*current()));
            m_currentStart = rangeOf(*current()).startSeconds;
            m_rows->setCurrent(m_selection->currentIndex().row());
        }
        Q_EMIT changed();
    });
    connect(m_rows, &DatasetRows::aboutToRearrange, this, &ItemList::remember);
    connect(m_rows, &DatasetRows::rearranged, this, &ItemList::restore);
    connect(&dataset, &DatasetModel::itemsChanged, this, &ItemList::showItems);
    restore();
}

void ItemList::setView(View view) {
    m_view = view;
    showItems();
    if (auto* list = qobject_cast<QAbstractItemView*>(currentWidget())) list->scrollTo(m_selection->currentIndex());
}

void ItemList::moveBy(int rows) {
    selectRow(m_selection->currentIndex().row() + rows);
}

bool ItemList::selectPartAt(double seconds) {
    for (int row = 0; row < m_rows->rowCount(); ++row) {
        if (m_rows->item(row).path.native() != m_currentPath.native() || !holdsTime(m_rows->item(row), seconds))
            continue;
        selectRow(row);
        return true;
    }
    return false;
}

void ItemList::selectRow(int row) {
    const QModelIndex index = m_rows->index(row, 0);
    if (!index.isValid()) return;
    m_selection->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void ItemList::offer(QAction* action) {
    action->setShortcutContext(Qt::WidgetShortcut);
    m_grid->addAction(action);
    m_table->addAction(action);
}

const DatasetItem* ItemList::current() const {
    const QModelIndex index = m_selection->currentIndex();
    return index.isValid() ? &m_rows->item(index.row()) : nullptr;
}

std::vector<int> ItemList::selectedRows() const {
    std::vector<int> rows;
    for (const QItemSelectionRange& range : m_selection->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row) rows.push_back(row);
    }
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
    return rows;
}

std::vector<const DatasetItem*> ItemList::selected() const {
    std::vector<const DatasetItem*> items;
    for (const int row : selectedRows()) items.push_back(&m_rows->item(row));
    return items;
}

void ItemList::remember(DatasetRows::Cause cause) {
    const bool renumbered = cause == DatasetRows::Cause::ItemsRenumbered;
    // A scan must not pull the view back to the current item while the user scrolls.
    const auto* list = qobject_cast<QAbstractItemView*>(currentWidget());
    m_scrolled.reset();
    if (list != nullptr && cause != DatasetRows::Cause::User) m_scrolled = list->verticalScrollBar()->value();
    const QModelIndex index = m_selection->currentIndex();
    m_wasSelected.assign(m_dataset.items().size(), false);
    m_currentNumber = renumbered || !index.isValid() ? -1 : m_rows->numberAt(index.row());
    // When the current item leaves the filter, as one may that is excluded or confirmed, the next takes its place.
    m_currentRow = renumbered ? 0 : std::max(index.row(), 0);
    if (renumbered) return;
    for (const int row : selectedRows()) m_wasSelected[m_rows->numberAt(row)] = true;
}

void ItemList::restore() {
    // Qt compares each range of a selection with each other, and a sort can scatter one into thousands.
    constexpr qsizetype kMostRanges = 300;
    const int count = m_rows->rowCount();
    const auto wasSelected = [&](int row) {
        return row < count && !m_wasSelected.empty() && m_wasSelected[m_rows->numberAt(row)];
    };
    int currentRow = std::min(m_currentRow, count - 1);
    QItemSelection selection;
    bool hasSeenFile = false;
    for (int row = 0, first = 0; row < count; ++row) {
        if (m_currentNumber >= 0) {
            if (m_rows->numberAt(row) == m_currentNumber) currentRow = row;
        } else if (m_rows->item(row).path.native() == m_currentPath.native()) {
            // What was just cut or joined is followed by the part that holds its start.
            const DatasetItem& item = m_rows->item(row);
            if (!std::exchange(hasSeenFile, true) || partOf(item) == m_currentPart || holdsTime(item, m_currentStart))
                currentRow = row;
        }
        if (!wasSelected(row)) {
            first = row + 1;
        } else if (!wasSelected(row + 1) && selection.size() <= kMostRanges) {
            selection.select(m_rows->index(first, 0), m_rows->index(row, DatasetRows::ColumnCount - 1));
        }
    }
    const QModelIndex index = m_rows->index(currentRow, 0);
    if (selection.isEmpty() || selection.size() > kMostRanges) selection = {index, index};
    if (index.isValid()) {
        m_selection->setCurrentIndex(index, QItemSelectionModel::NoUpdate);
        m_selection->select(selection, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    }
    showItems();
    if (auto* list = qobject_cast<QAbstractItemView*>(currentWidget()); list != nullptr && m_scrolled) {
        list->doItemsLayout();
        list->verticalScrollBar()->setValue(*m_scrolled);
    }
}

void ItemList::showItems() {
    if (std::exchange(m_medium, m_dataset.medium()) != m_dataset.medium()) {
        m_presentation = presentationOf(m_dataset.medium()).dataset;
        m_grid->setTiles(m_presentation.tiles);
        m_table->setColumns(m_presentation.table);
        delete std::exchange(m_charts, nullptr);
        Q_EMIT mediumChanged();
    }
    const View view = m_presentation.tiles ? m_view : Table;
    QWidget* page = view == Table ? static_cast<QWidget*>(m_table) : m_grid;
    if (m_rows->rowCount() == 0 && !m_dataset.items().empty()) page = m_nothing;
    if (view == Charts && m_presentation.charts) {
        if (m_charts == nullptr) {
            m_charts = new DatasetCharts(*m_presentation.charts,
                                         [this](const ItemGroup& picked) { Q_EMIT groupPicked(picked); });
            addWidget(m_charts);
        }
        m_charts->setSummary(m_dataset.summary());
        page = m_charts;
    }
    setCurrentWidget(page);
    setFocusProxy(page);
    m_grid->viewport()->update();
    m_table->viewport()->update();
    Q_EMIT changed();
}

}  // namespace danlu
