#pragma once

#include <QBoxLayout>
#include <QSplitter>
#include <QWidget>
#include <functional>

#include "app/workspace.h"
#include "ui/dataset/dataset_picker.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {

class FilterBar;
class ItemList;
class ItemView;

/// One dataset in the browser.
class SourceBrowser : public QWidget {
public:
    /// `picker` chooses another dataset in this one's place, and `addSource` one beside it.
    SourceBrowser(Workspace& workspace, DatasetModel& dataset, DatasetPicker picker, DatasetPicker addSource);

private:
    QLayout* buildChoosers();
    void proofread();
    void followPreparation();
    void showError();
    QWidget* buildContent();
    void showInvitation();
    void fitPanel();
    void showScan();
    void showSplitOffer();
    void showEditing();
    void showItem();

    Workspace& m_workspace;
    DatasetModel& m_dataset;
    DatasetPicker m_picker;
    fs::path m_remembered;
    QProgressBar* m_progress = progressBar();
    Banner* m_error = new Banner("dataset-error");
    Banner* m_editError = new Banner("edit-error");
    Banner* m_splitOffer = new Banner("split-offer");
    QPushButton* m_splitAll = nullptr;
    ItemList* m_list;
    FilterBar* m_filters = nullptr;
    QBoxLayout* m_listColumn = nullptr;
    /// They step back while the dataset is being prepared.
    QWidget* m_offers = nullptr;
    QSplitter* m_panes = new QSplitter;
    ItemView* m_panel = nullptr;
    std::optional<Medium> m_panelMedium;
    QAction* m_editCaption = nullptr;
    QAction* m_play = nullptr;
    QWidget* m_toolbar = nullptr;
    QWidget* m_content = nullptr;
    QWidget* m_empty = nullptr;
    QLayout* m_invitation = nullptr;
    QString m_invitationTitle;
};

}  // namespace danlu
