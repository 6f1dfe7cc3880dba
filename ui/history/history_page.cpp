#include "ui/history/history_page.h"

#include <QFileDialog>
#include <QLineEdit>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/history/comparison.h"
#include "ui/history/job_table.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

HistoryPage::HistoryPage(Workspace& workspace, Navigator& navigator)
    : m_workspace(workspace), m_navigator(navigator), m_list(buildList()) {
    layOutPage(*this, {grow(m_list)});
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
    QPushButton* overlay = button("compare", Tr::tr("Compare"), [this, table] { compare(table->ticked()); });
    overlay->setToolTip(Tr::tr("Tick two or more jobs to compare their curves and settings."));
    overlay->setEnabled(false);
    table->offerTicks([overlay, table] { overlay->setEnabled(table->ticked().size() > 1); });

    QPushButton* find = button("open-job", Tr::tr("Find jobs..."), [this] { findJobs(); });
    find->setToolTip(Tr::tr("Lists the jobs in a folder: those that were started with danlu-cli, or moved."));
    return group(column({row({label(Tr::tr("History"), TextRole::Title), grow(), search, overlay, find}), m_problem,
                         buildQueue(), grow(card(column({table}), space::kSmall))},
                        space::kMedium));
}

QWidget* HistoryPage::buildQueue() {
    QBoxLayout* lines = column({}, space::kTiny);
    QWidget* rows = scrolling(column({lines, grow()}));
    QWidget* whole = card(column({label(Tr::tr("Queue"), TextRole::Heading), rows}), space::kMedium);
    whole->setObjectName("queue");
    whole->hide();
    const auto refresh = [this, lines, rows, whole] {
        JobQueue& queue = m_workspace.queue;
        const std::vector<JobRecord> waiting = queue.waiting();
        QStringList shown;
        for (const JobRecord& record : waiting) shown << toQString(record.folder) + record.name;
        if (std::exchange(m_queueShown, shown) == shown) return;
        clearLayout(*lines);
        for (const JobRecord& record : waiting) {
            QPushButton* up =
                button("move-up", Tr::tr("Move up"), [&queue, folder = record.folder] { queue.moveUp(folder); });
            QPushButton* out = button("withdraw", Tr::tr("Leave the queue"),
                                      [&queue, folder = record.folder] { queue.withdraw(folder); });
            up->setEnabled(lines->count() > 0);
            lines->addWidget(group(row({label(QString::number(lines->count() + 1), TextRole::Muted),
                                        grow(elidedLabel(record.title(), TextRole::Strong)), up, out})));
        }
        rows->setFixedHeight(std::min(lines->count(), 4) * (kControlHeight + space::kTiny));
        whole->setHidden(waiting.empty());
    };
    connect(&m_workspace.history, &JobHistory::dataChanged, whole, refresh);
    connect(&m_workspace.history, &JobHistory::rowsRemoved, whole, refresh);
    connect(&m_workspace.history, &JobHistory::modelReset, whole, refresh);
    QTimer::singleShot(0, whole, refresh);  // Once it has a parent, or it would open as a window.
    return whole;
}

void HistoryPage::compare(const std::vector<fs::path>& folders) {
    auto* page = new QWidget;
    QPushButton* back = button("back", Tr::tr("Back to the list"), [this, page] {
        m_list->show();
        setFocus();
        page->hide();
        page->deleteLater();
    });
    page->setLayout(column({row({label(Tr::tr("Compare"), TextRole::Title), grow(), back}),
                            grow(new Comparison(m_workspace.history, folders))},
                           space::kMedium));
    layout()->addWidget(page);
    page->show();
    back->setFocus();
    m_list->hide();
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
