#pragma once

#include <QAbstractButton>
#include <QBoxLayout>
#include <functional>
#include <map>

#include "app/workspace.h"
#include "ui/shell/navigator.h"

namespace danlu {

class SidebarEntry;

/// The pages; every running and queued job with its time left; and at the foot the settings, the help and the language.
class Sidebar : public QWidget {
public:
    Sidebar(Workspace& workspace, Navigator& navigator, const std::function<void()>& preferencesChanged);

    /// `job` is the one that was opened last, or empty. It is listed even if it is at rest.
    void setCurrent(Page page, const fs::path& job);

private:
    SidebarEntry* addPage(Page page, const char* name, const QString& icon, const QString& title);
    void listJobs();
    void mark();

    Workspace& m_workspace;
    Navigator& m_navigator;
    std::map<Page, SidebarEntry*> m_pages;
    QBoxLayout* m_jobList;
    std::vector<std::pair<fs::path, SidebarEntry*>> m_jobs;
    Page m_page = Page::Start;
    fs::path m_openJob;
};

}  // namespace danlu
