#pragma once

#include "app/workspace.h"
#include "ui/dataset/dataset_picker.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// A dataset's name and state, and what can be done to it as a whole.
class DatasetToolbar : public QWidget {
public:
    /// `addSource` adds another dataset to the job. `groups` is shown and hidden by a button.
    DatasetToolbar(Workspace& workspace, DatasetModel& dataset, DatasetPicker picker, DatasetPicker addSource,
                   QWidget* groups);

private:
    void refresh();
    void prepare();
    void fillMenu(QMenu& menu);
    void exportAs(std::optional<SubtitleFormat> format);

    Workspace& m_workspace;
    DatasetModel& m_dataset;
    DatasetPicker m_picker;
    DatasetPicker m_addSource;
    QLabel* m_path = elidedLabel({}, TextRole::Strong);
    QLabel* m_summary = elidedLabel({}, TextRole::Muted);
    QLabel* m_target = elidedLabel({}, TextRole::Caption);
    /// One of the two shows: the prominent one while the dataset lacks something that preparing gives.
    QPushButton* m_urgentPrepare;
    QPushButton* m_prepare;
};

}  // namespace danlu
