#pragma once

#include "app/dataset/dataset_model.h"
#include "ui/dataset/caption_editor.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// Beside a text that a model wrote: how sure it was, and the buttons that confirm the text or take it back.
class DraftNote : public QWidget {
public:
    DraftNote(DatasetModel& dataset, CaptionEditor& editor);

    /// It hides itself for an item that is no draft.
    void setItem(const DatasetItem& item);

private:
    DatasetItem m_item;
    QLabel* m_text = elidedLabel({}, TextRole::Caption);
    QPushButton* m_confirm;
    QPushButton* m_restore;
};

}  // namespace danlu
