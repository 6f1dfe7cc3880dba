#pragma once

#include <QStackedWidget>

#include "ui/dataset/dataset_charts.h"
#include "ui/dataset/dataset_views.h"

namespace danlu {

/// The grid, the table or the charts, with one selection that outlasts sorting, filtering and scanning.
class ItemList : public QStackedWidget {
    Q_OBJECT

public:
    enum View : std::uint8_t { Grid, Table, Charts };

    explicit ItemList(DatasetModel& dataset);

    void setView(View view);
    /// Selects the item so many rows from the current one, if there is one.
    void moveBy(int rows);
    void selectRow(int row);
    /// Selects the item of the current one's file that holds this time. False if no row is that item.
    bool selectPartAt(double seconds);
    void selectAll() { m_table->selectAll(); }
    /// For the context menu, with its shortcut active in the grid and the table.
    void offer(QAction* action);

    /// That of the items' medium.
    [[nodiscard]] const DatasetPresentation& presentation() const { return m_presentation; }
    DatasetRows& rows() { return *m_rows; }
    QHeaderView& header() { return *m_table->horizontalHeader(); }
    /// These pointers last until the dataset's items change.
    [[nodiscard]] const DatasetItem* current() const;
    [[nodiscard]] std::vector<const DatasetItem*> selected() const;

Q_SIGNALS:
    /// The selection, the current item, or what is known about them.
    void changed();
    /// By a double click.
    void opened();
    /// By a click on a bar of the charts.
    void groupPicked(const danlu::ItemGroup& picked);
    /// The items are of another medium than before.
    void mediumChanged();

private:
    [[nodiscard]] std::vector<int> selectedRows() const;
    void remember(DatasetRows::Cause cause);
    void restore();
    void showItems();

    DatasetModel& m_dataset;
    DatasetRows* m_rows;
    DatasetGrid* m_grid;
    DatasetTable* m_table;
    DatasetCharts* m_charts = nullptr;  ///< Made when it is first wanted.
    QWidget* m_nothing;
    QItemSelectionModel* m_selection;
    View m_view = Grid;
    std::optional<Medium> m_medium;
    DatasetPresentation m_presentation;

    // Across a rearrangement.
    std::vector<bool> m_wasSelected;
    int m_currentNumber = -1;
    int m_currentRow = 0;
    fs::path m_currentPath;
    std::string m_currentPart;
    double m_currentStart = 0;
    std::optional<int> m_scrolled;
};

}  // namespace danlu
