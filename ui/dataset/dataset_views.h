#pragma once

#include <QListView>
#include <QTableView>

#include "app/dataset/dataset_rows.h"
#include "ui/dataset/dataset_presentation.h"

namespace danlu {

/// A tile for each item: its thumbnail, name and caption, and a badge if there is something to know.
class DatasetGrid : public QListView {
public:
    DatasetGrid(DatasetRows& rows, Thumbnails& thumbnails);

    /// Without a style, the grid is not to be shown.
    void setTiles(const std::optional<TileStyle>& style);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void fitTiles();

    const DatasetRows& m_rows;
    Thumbnails& m_thumbnails;
    std::optional<TileStyle> m_style;
};

class DatasetTable : public QTableView {
public:
    explicit DatasetTable(DatasetRows& rows);

    void setColumns(const TableStyle& style);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void widenCaption();

    DatasetRows& m_rows;
    bool m_widensCaption = false;
};

}  // namespace danlu
