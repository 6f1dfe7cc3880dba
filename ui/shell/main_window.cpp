#include "ui/shell/main_window.h"

#include <QDropEvent>
#include <QGuiApplication>
#include <QMimeData>
#include <QMimeDatabase>
#include <QScreen>
#include <algorithm>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/dataset/dataset_page.h"
#include "ui/history/comparison.h"
#include "ui/history/history_page.h"
#include "ui/job/job_page.h"
#include "ui/machines/machines_page.h"
#include "ui/machines/ssh_questions.h"
#include "ui/models/models_page.h"
#include "ui/shell/file_dialog_words.h"
#include "ui/shell/help_page.h"
#include "ui/shell/settings_page.h"
#include "ui/shell/sidebar.h"
#include "ui/start/start_page.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/wizard_page.h"

namespace danlu {
namespace {

fs::path droppedPath(const QDropEvent& event) {
    const QList<QUrl> urls = event.mimeData()->urls();
    return urls.size() == 1 ? toPath(urls.first().toLocalFile()) : fs::path();
}

bool isRecording(const fs::path& path) {
    return QMimeDatabase().mimeTypeForFile(toQString(path)).name().startsWith("audio/");
}

bool isMediaFile(const fs::path& path) {
    const QString type = QMimeDatabase().mimeTypeForFile(toQString(path)).name();
    return isRecording(path) || type.startsWith("video/") || type.startsWith("image/");
}

/// One of the page's own controls is usually the caller, and may be waiting for a dialog.
void deleteOnceUnused(QWidget* page) {
    if (QGuiApplication::modalWindow() == nullptr) return page->deleteLater();
    QTimer::singleShot(std::chrono::milliseconds(200), page, [page] { deleteOnceUnused(page); });
}

}  // namespace

MainWindow::MainWindow(Workspace& workspace) : m_workspace(workspace) {
    setAcceptDrops(true);
    translateFileDialogs(this);
    setLayout(row({}, 0));
    setMinimumSize(1000, 620);
    resize(QSize(1280, 720).boundedTo(screen()->availableSize()));
    restoreGeometry(workspace.preferences.windowGeometry());
    addAction({}, QKeySequence::Quit, this, &QWidget::close);

    const std::vector<JobRecord>& jobs = workspace.history.records();
    if (const auto running = std::ranges::find_if(jobs, isActive, &JobRecord::status); running != jobs.end()) {
        m_job = workspace.history.open(running->folder);
        m_page = Page::Job;
    }
    applyPreferences();
    new SshQuestions(workspace.machines, this);
    connect(&workspace.history, &JobHistory::dataChanged, this, &MainWindow::markPage);
    connect(&workspace.history, &JobHistory::rowsRemoved, this, &MainWindow::markPage);
    connect(&workspace.history, &JobHistory::modelReset, this, &MainWindow::markPage);
    if (workspace.history.isNew()) workspace.history.findJobsIn(workspace.preferences.jobsFolder());
}

void MainWindow::applyPreferences() {
    const QString focused = focusWidget() ? focusWidget()->objectName() : QString();
    installLanguage(m_workspace.preferences.language());
    applyTheme(m_workspace.preferences.appearance());
    setWindowTitle(Tr::tr("Danlu"));
    setWindowIcon(tintedIcon("logo", {}));
    auto* sidebar = new Sidebar(m_workspace, *this, [this] { applyPreferences(); });
    replace(std::exchange(m_sidebar, sidebar), sidebar);
    showPage(m_page);
    for (const QWidget* place : std::initializer_list<QWidget*>{m_content, sidebar}) {
        if (auto* successor = focused.isEmpty() ? nullptr : place->findChild<QWidget*>(focused)) successor->setFocus();
    }
}

void MainWindow::showPage(Page page) {
    m_page = page;
    QWidget* content = buildPage();
    replace(std::exchange(m_content, content), content);
    markPage();
    content->setFocus();
}

void MainWindow::markPage() {
    if (m_job && m_page != Page::Job && !m_workspace.history.lists(m_job->folder().root())) m_job.reset();
    m_sidebar->setCurrent(m_page, m_job ? m_job->folder().root() : fs::path());
}

void MainWindow::showWizard(WizardStep step) {
    m_wizardStep = step;
    showPage(Page::Wizard);
}

void MainWindow::showJob(const fs::path& folder) {
    m_job = m_workspace.history.open(folder);
    m_workspace.jobTab = -1;
    m_workspace.comparedStep = 0;
    showPage(Page::Job);
}

void MainWindow::showComparison(const std::vector<fs::path>& folders) {
    m_compared = folders;
    showPage(Page::Comparison);
}

QWidget* MainWindow::buildPage() {
    switch (m_page) {
        case Page::Wizard:
            // The draft is emptied when its job starts.
            if (m_wizardStep > WizardStep::Model && !m_workspace.draft.form().fixes("model.path"))
                m_wizardStep = WizardStep::Goal;
            return new WizardPage(m_workspace, *this, m_wizardStep);
        case Page::Dataset:
            return new DatasetPage(m_workspace, *this);
        case Page::Comparison:
            std::erase_if(m_compared, [this](const fs::path& job) { return !m_workspace.history.lists(job); });
            if (!m_compared.empty()) return new ComparisonPage(m_workspace, *this, m_compared);
            [[fallthrough]];
        case Page::History:
            return new HistoryPage(m_workspace, *this);
        case Page::Models:
            return new ModelsPage(m_workspace, *this);
        case Page::Machines:
            return new MachinesPage(m_workspace);
        case Page::Job:
            return new JobPage(m_workspace, *this, m_job);
        case Page::Settings:
            return settingsPage(m_workspace.preferences, [this] { applyPreferences(); });
        case Page::Help:
            return helpPage(m_workspace.preferences.language());
        case Page::Start:
            break;
    }
    return new StartPage(m_workspace, *this);
}

void MainWindow::replace(QWidget* old, QWidget* fresh) {
    if (old == nullptr) {
        layout()->addWidget(fresh);
        return;
    }
    delete layout()->replaceWidget(old, fresh);
    old->hide();
    deleteOnceUnused(old);
    fresh->show();
}

void MainWindow::openPath(const fs::path& path) {
    // The wizard cannot show a dataset before it has a model.
    const bool isAtStart = m_wizardStep == WizardStep::Goal && !m_workspace.draft.form().fixes("model.path");
    if (const std::optional<fs::path> folder = jobFolderAt(path)) {
        showJob(*folder);
    } else if (m_page == Page::Models) {
        m_workspace.models.addFolder(fs::is_directory(path) ? path : path.parent_path());
    } else if (m_page != Page::Wizard || (isAtStart && (fs::is_directory(path) || isMediaFile(path)))) {
        m_workspace.dataset.open(path);
        showPage(Page::Dataset);
    } else if (m_wizardStep == WizardStep::Goal && !fs::is_directory(path)) {
        m_workspace.draft.setupImport().start(path);
    } else if (m_wizardStep == WizardStep::Model) {
        m_workspace.draft.form().chooseModel(path);
        showWizard(WizardStep::Model);
    } else if (m_wizardStep == WizardStep::Hardware &&
               findSetting("preview.reference").appliesTo(m_workspace.draft.form().medium()) && isRecording(path)) {
        m_workspace.draft.form().enter("preview.reference", toQString(path));
    } else {
        m_workspace.draft.form().chooseData(path);
        showWizard(WizardStep::Data);
    }
}

bool MainWindow::focusNextPrevChild(bool next) {
    // Qt also calls this when the focused control is hidden or disabled, and would go round to the sidebar.
    const QWidget* old = focusWidget();
    const bool wasLost = old != nullptr && (!old->isVisible() || !old->isEnabled());
    const bool moved = QWidget::focusNextPrevChild(next);
    if (wasLost && m_content != nullptr && m_sidebar->isAncestorOf(focusWidget())) m_content->setFocus();
    return moved;
}

void MainWindow::changeEvent(QEvent* event) {
    // The control that opened a dialog may be gone when it closes.
    if (event->type() == QEvent::ActivationChange && m_content != nullptr && focusWidget() == nullptr)
        m_content->setFocus();
    QWidget::changeEvent(event);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    m_workspace.preferences.setWindowGeometry(saveGeometry());
    QWidget::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (droppedPath(*event).empty()) return;
    // Accepting a proposed move would let the file manager delete the folder.
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
    event->setDropAction(Qt::CopyAction);
    event->accept();
    openPath(droppedPath(*event));
}

}  // namespace danlu
