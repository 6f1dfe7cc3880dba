#pragma once

#include <QComboBox>
#include <QLineEdit>

#include "ui/dataset/item_list.h"
#include "ui/dataset/switch_buttons.h"

namespace danlu {

/// Decides which items the list shows, in which order and in which view.
class FilterBar : public QWidget {
public:
    FilterBar(DatasetModel& dataset, ItemList& list);

    void focusSearch();
    void choose(ItemGroup choice);
    /// Empties the search and the filter.
    void showAll();

private:
    [[nodiscard]] std::vector<ItemGroup> choices() const;
    QLayout* buildSorting();
    void showChoices();
    void fitMedium();

    DatasetModel& m_dataset;
    ItemList& m_list;
    QLineEdit* m_search = new QLineEdit;
    QComboBox* m_filter = new QComboBox;
    QComboBox* m_order = new QComboBox;
    SwitchButtons* m_views;
    std::vector<ItemGroup> m_choices;
    ItemGroup m_chosen;
    fs::path m_path;
};

}  // namespace danlu
