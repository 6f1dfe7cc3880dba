#pragma once

#include <QWidget>
#include <memory>

#include "app/workspace.h"
#include "ui/shell/navigator.h"

namespace danlu {

class Sidebar;

/// The sidebar beside one page. A page is built when it is shown, from the workspace and in the current language and
/// theme, so changing either needs no code in the pages.
class MainWindow : public QWidget, public Navigator {
public:
    /// Opens on a job that is still running, or else on the start page.
    explicit MainWindow(Workspace& workspace);

    void showPage(Page page) override;
    void showWizard(WizardStep step) override;
    void showJob(const fs::path& folder) override;
    void showComparison(const std::vector<fs::path>& folders) override;
    /// Shows whatever was dropped or named on the command line: a job, or else a dataset.
    void openPath(const fs::path& path);

protected:
    bool focusNextPrevChild(bool next) override;
    void changeEvent(QEvent* event) override;
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void applyPreferences();
    void markPage();
    QWidget* buildPage();
    void replace(QWidget* old, QWidget* fresh);

    Workspace& m_workspace;
    Page m_page = Page::Start;
    WizardStep m_wizardStep = WizardStep::Goal;
    std::shared_ptr<JobMonitor> m_job;
    std::vector<fs::path> m_compared;
    Sidebar* m_sidebar = nullptr;
    QWidget* m_content = nullptr;
};

}  // namespace danlu
