#pragma once

#include <QCheckBox>
#include <QLineEdit>

#include "app/dataset/caption_tools.h"
#include "ui/dataset/item_list.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// What can be done to the selected items together, and undone.
class EditBar : public QWidget {
public:
    EditBar(DatasetModel& dataset, ItemList& list);

    /// Opens find and replace, and the trigger word.
    void showCaptionTools();

private:
    QWidget* buildCaptionTools();
    [[nodiscard]] Recaption replacement() const;
    void recaption(const Recaption& change);
    void toggle(bool Marks::* mark);
    void showState();
    void fitMedium();

    DatasetModel& m_dataset;
    ItemList& m_list;
    QLabel* m_count = elidedLabel({}, TextRole::Muted);
    QPushButton* m_exclude;
    QPushButton* m_holdOut;
    QPushButton* m_captions;
    QPushButton* m_undo;
    QPushButton* m_redo;
    QLineEdit* m_wanted = nullptr;
    QLineEdit* m_replacement = nullptr;
    QCheckBox* m_matchCase = nullptr;
    QPushButton* m_replace = nullptr;
    QLineEdit* m_trigger = nullptr;
    QPushButton* m_addTrigger = nullptr;
    QWidget* m_tools;
};

}  // namespace danlu
