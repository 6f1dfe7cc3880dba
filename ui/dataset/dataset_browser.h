#pragma once

#include <QSplitter>
#include <QWidget>
#include <functional>

#include "app/workspace.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {

class ItemList;
class ItemView;
class SoundDevice;

/// Everything for looking through a dataset and mending it.
class DatasetBrowser : public QWidget {
public:
    /// `choose` gets each dataset that the user picks.
    DatasetBrowser(Workspace& workspace, DatasetModel& dataset, std::function<void(const fs::path&)> choose);

private:
    QLayout* buildChoosers(bool prominent);
    QWidget* buildContent();
    void showInvitation();
    void fitPanel();
    void showScan();
    void showSplitOffer();
    void showEditing();
    void showItem();

    DatasetModel& m_dataset;
    SoundDevice& m_sound;
    std::function<void(const fs::path&)> m_choose;
    QLabel* m_path = elidedLabel({}, TextRole::Strong);
    QLabel* m_summary = elidedLabel({}, TextRole::Muted);
    QLabel* m_target = elidedLabel({}, TextRole::Caption);
    QProgressBar* m_progress = progressBar();
    Banner* m_error = new Banner("dataset-error");
    Banner* m_editError = new Banner("edit-error");
    Banner* m_splitOffer = new Banner("split-offer");
    QPushButton* m_splitAll = nullptr;
    ItemList* m_list;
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
