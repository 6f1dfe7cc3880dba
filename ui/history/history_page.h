#pragma once

#include <QWidget>

#include "app/workspace.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// The queue and every job, with a search, a comparison, and the way in for jobs that were started elsewhere.
class HistoryPage : public QWidget {
public:
    HistoryPage(Workspace& workspace, Navigator& navigator);

private:
    QWidget* buildList();
    void findJobs();

    Workspace& m_workspace;
    Navigator& m_navigator;
    Banner* m_problem = new Banner("history-problem");
};

}  // namespace danlu
