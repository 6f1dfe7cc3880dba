#include "ui/job/details_tab.h"

#include <QLineEdit>
#include <QPlainTextEdit>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/job/job_charts.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

/// Saves after a pause in the typing, and when the page goes.
class LabelEditor : public QWidget {
public:
    LabelEditor(JobHistory& history, fs::path folder) : m_history(history), m_folder(std::move(folder)) {
        const JobRecord record = history.recordOf(m_folder);
        // Another window may have taken the job off the list.
        const JobLabels labels =
            history.lists(m_folder) ? JobLabels{record.name, record.notes} : readLabels(JobFolder(m_folder));
        m_name->setObjectName("job-title");
        m_name->setAccessibleName(Tr::tr("Name"));
        m_name->setPlaceholderText(toQString(m_folder.filename()));
        m_name->setText(labels.name);
        m_notes->setObjectName("job-notes");
        m_notes->setAccessibleName(Tr::tr("Notes"));
        m_notes->setPlaceholderText(Tr::tr("What you tried, and how it turned out"));
        m_notes->setTabChangesFocus(true);
        m_notes->setPlainText(labels.notes);
        setLayout(column({label(Tr::tr("Name"), TextRole::Strong), m_name, label(Tr::tr("Notes"), TextRole::Strong),
                          grow(m_notes), m_failure}));
        m_pause.setSingleShot(true);
        m_pause.setInterval(std::chrono::milliseconds(500));
        connect(&m_pause, &QTimer::timeout, this, [this] { save(); });
        connect(m_name, &QLineEdit::textEdited, &m_pause, qOverload<>(&QTimer::start));
        connect(m_notes, &QPlainTextEdit::textChanged, &m_pause, qOverload<>(&QTimer::start));
    }

protected:
    void hideEvent(QHideEvent* /*event*/) override {
        if (m_pause.isActive()) save();
    }

private:
    void save() {
        m_pause.stop();
        m_failure->attempt([this] { m_history.setLabels(m_folder, m_name->text(), m_notes->toPlainText()); });
    }

    JobHistory& m_history;
    fs::path m_folder;
    QLineEdit* m_name = new QLineEdit;
    QPlainTextEdit* m_notes = new QPlainTextEdit;
    Banner* m_failure = new Banner("labels-failure");
    QTimer m_pause;
};

}  // namespace

QWidget* detailsTab(JobHistory& history, const JobMonitor& job) {
    auto* settings = new Facts("job-settings");
    followJob(job, settings, [settings, &job] {
        Facts::List facts;
        for (const Setting& setting : settingsWith(job.settings())) {
            const SettingValue value = job.setting(setting.key);
            if (!value.isEmpty() && setting.key != "version") facts.append({value.label(), value.described()});
        }
        settings->setFacts(facts);
    });
    return group(row(
        {grow(card(column({new LabelEditor(history, job.folder().root())})), 2),
         grow(card(column({label(Tr::tr("Settings"), TextRole::Strong), grow(scrolling(column({settings, grow()})))})),
              3)},
        space::kMedium));
}

}  // namespace danlu
