#pragma once

#include <QBoxLayout>
#include <QWidget>
#include <functional>

#include "app/workspace.h"

namespace danlu {

/// Everything for looking through a job's datasets and mending them, one at a time.
class DatasetBrowser : public QWidget {
public:
    /// `choose` gets each dataset that the user picks in place of the first.
    DatasetBrowser(Workspace& workspace, DatasetModel& dataset, std::function<void(const fs::path&)> choose);

private:
    void listSources();
    void showSource(int index);

    Workspace& m_workspace;
    DatasetModel& m_dataset;
    std::function<void(const fs::path&)> m_choose;
    QBoxLayout* m_tabs;
    QBoxLayout* m_shown;
    std::vector<fs::path> m_paths;
    int m_index = -1;
};

}  // namespace danlu
