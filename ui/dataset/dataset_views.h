#pragma once

#include <QListView>
#include <QTableView>

#include "app/dataset/dataset_rows.h"

namespace danlu {

/// A tile for each item: its thumbnail, name and caption, and a badge if there is something to know.
class DatasetGrid : public QListView {
public:
    DatasetGrid(DatasetRows& rows, Thumbnails& thumbnails);

    /// To the view's width and the dataset's medium.
    void fitTiles();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    const DatasetRows& m_rows;
};

class DatasetTable : public QTableView {
public:
    explicit DatasetTable(DatasetRows& rows);

    /// Shows those that suit the dataset's medium.
    void fitColumns();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void widenWords();

    const DatasetRows& m_rows;
};

}  // namespace danlu
