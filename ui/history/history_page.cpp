#include "ui/history/history_page.h"

#include <QFileDialog>
#include <QLineEdit>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/history/active_jobs.h"
#include "ui/history/job_table.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

HistoryPage::HistoryPage(Workspace& workspace, Navigator& navigator) : m_workspace(workspace), m_navigator(navigator) {
    layOutPage(*this, {grow(buildList())});
    const auto showProblem = [this] {
        const std::optional<Message>& problem = m_workspace.history.problem();
        m_problem->setMessage(Tone::Warning, problem ? say(*problem) : QString());
    };
    connect(&workspace.history, &JobHistory::problemChanged, this, showProblem);
    showProblem();
    workspace.history.measureDisk();
}

QWidget* HistoryPage::buildList() {
    auto* search = new QLineEdit;
    search->setObjectName("search");
    search->setPlaceholderText(Tr::tr("Search names and notes"));
    search->setAccessibleName(search->placeholderText());
    search->setFixedWidth(220);

    auto* table = new JobTable(m_workspace, m_navigator);
    connect(search, &QLineEdit::textChanged, table, &JobTable::setFilter);
    QPushButton* overlay =
        button("compare", Tr::tr("Compare"), [this, table] { m_navigator.showComparison(table->ticked()); });
    overlay->setToolTip(Tr::tr("Tick two or more jobs to compare their previews, curves and settings."));
    overlay->setEnabled(false);
    table->offerTicks([overlay, table] { overlay->setEnabled(table->ticked().size() > 1); });

    QPushButton* find = button("open-job", Tr::tr("Find jobs..."), [this] { findJobs(); });
    find->setToolTip(Tr::tr("Lists the jobs in a folder: those that were started with danlu-cli, or moved."));
    return group(column({row({label(Tr::tr("History"), TextRole::Title), grow(), search, overlay, find}), m_problem,
                         new ActiveJobs(m_workspace, m_navigator), grow(card(column({table}), space::kSmall))},
                        space::kMedium));
}

void HistoryPage::findJobs() {
    const fs::path folder =
        toPath(QFileDialog::getExistingDirectory(window(), Tr::tr("Choose a job's folder, or one that holds jobs")));
    if (holdsJob(folder)) {
        m_problem->attempt([&] { m_navigator.showJob(folder); });
    } else if (!folder.empty()) {
        m_workspace.history.findJobsIn(folder);
    }
}

}  // namespace danlu
