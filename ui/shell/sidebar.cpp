#include "ui/shell/sidebar.h"

#include <QComboBox>
#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/jobs/job_words.h"
#include "app/preferences/language.h"
#include "ui/history/active_jobs.h"
#include "ui/shell/sidebar_entry.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kSidebarWidth = 192;

QString sidebarNote(const Booking& booking) {
    if (isActive(booking.record.status)) {
        return booking.seconds ? Tr::tr("%1 left").arg(formatDuration(std::ceil(*booking.seconds)))
                               : statusName(booking.record.status);
    }
    if (!booking.submission.downloads.empty()) return Tr::tr("Waits for its model");
    if (booking.isHeldBack) return Tr::tr("Waits for its dataset");
    if (booking.comesTooLate) return Tr::tr("Too late to start");
    return booking.endsIn ? Tr::tr("ends at %1").arg(formatTimeIn(*booking.endsIn)) : statusName(JobStatus::Queued);
}

}  // namespace

Sidebar::Sidebar(Workspace& workspace, Navigator& navigator, const std::function<void()>& preferencesChanged)
    : m_workspace(workspace), m_navigator(navigator), m_jobList(column({}, 2)) {
    setFixedWidth(kSidebarWidth);
    setPalette([] {
        QPalette colors;
        colors.setColor(QPalette::Window, theme().sidebar);
        return colors;
    }());
    setAutoFillBackground(true);

    QLayout* pages = column({addPage(Page::Start, "nav-start", "home", Tr::tr("Home")),
                             addPage(Page::Wizard, "nav-wizard", "plus", Tr::tr("New job")),
                             addPage(Page::Dataset, "nav-dataset", "grid", Tr::tr("Dataset")),
                             addPage(Page::History, "nav-history", "clock", Tr::tr("History")),
                             addPage(Page::Models, "nav-models", "layers", Tr::tr("Models")),
                             addPage(Page::Machines, "nav-machines", "server", Tr::tr("Machines"))},
                            2);
    QWidget* jobs = scrolling(column({m_jobList, addPage(Page::Job, "nav-job", "chart", {}), grow()}, 2));
    QLayout* foot = column({addPage(Page::Settings, "nav-settings", "settings", Tr::tr("Settings")),
                            addPage(Page::Help, "nav-help", "help", Tr::tr("Help"))},
                           2);
    for (const auto& [page, entry] : m_pages) {
        const QKeySequence key = page == Page::Help ? QKeySequence(Qt::Key_F1)
                                 : page == Page::Settings
                                     ? QKeySequence("Ctrl+,")
                                     : QKeySequence(QString("Ctrl+%1").arg(static_cast<int>(page) + 1));
        addAction({}, key, entry, &QAbstractButton::click);
    }

    // Each language is named in itself, and the list is always in sight, so that it can be found from the other.
    auto* language = new QComboBox;
    language->setObjectName("language");
    language->setAccessibleName(Tr::tr("Language"));
    language->addItems({"English", "简体中文"});
    language->setCurrentIndex(static_cast<int>(workspace.preferences.language()));
    connect(language, &QComboBox::currentIndexChanged, this, [&workspace, preferencesChanged](int index) {
        workspace.preferences.setLanguage(static_cast<Language>(index));
        preferencesChanged();
    });

    auto* logo = new QLabel;
    logo->setPixmap(tintedIcon("logo", {}).pixmap(32));
    QBoxLayout* brand = row({logo, grow(label(Tr::tr("Danlu"), TextRole::Heading))});
    brand->setContentsMargins(space::kTiny, space::kTiny, 0, space::kSmall);
    setLayout(column({brand, pages, grow(jobs), foot, language}, space::kMedium));
    layout()->setContentsMargins(space::kMedium, space::kMedium, space::kMedium, space::kLarge);
    listJobs();
    followTimetable(workspace, this, [this] { listJobs(); });
}

SidebarEntry* Sidebar::addPage(Page page, const char* name, const QString& icon, const QString& title) {
    auto* entry = new SidebarEntry(name, icon);
    entry->setTitle(title);
    connect(entry, &QAbstractButton::clicked, this, [this, page] {
        if (page != Page::Job || !m_openJob.empty()) m_navigator.showPage(page);
    });
    return m_pages[page] = entry;
}

void Sidebar::setCurrent(Page page, const fs::path& job) {
    m_page = page == Page::Comparison ? Page::History : page;
    m_openJob = job;
    mark();
}

void Sidebar::listJobs() {
    const Timetable timetable(m_workspace.history, m_workspace.queue);
    const std::vector<Booking>& bookings = timetable.bookings();
    const auto isListedAs = [](const Booking& booking, const auto& listed) {
        return booking.record.folder == listed.first &&
               isActive(booking.record.status) == (listed.second->objectName() == "nav-running");
    };
    if (!std::ranges::equal(bookings, m_jobs, isListedAs)) {
        m_jobs.clear();
        clearLayout(*m_jobList);
        for (const Booking& booking : bookings) {
            auto* entry = isActive(booking.record.status) ? new SidebarEntry("nav-running", "chart")
                                                          : new SidebarEntry("nav-queued", "clock");
            connect(entry, &QAbstractButton::clicked, this, [this, folder = booking.record.folder] {
                if (m_workspace.history.lists(folder)) m_navigator.showJob(folder);
            });
            m_jobList->addWidget(m_jobs.emplace_back(booking.record.folder, entry).second);
        }
    }
    for (const auto& [folder, entry] : m_jobs) {
        const Booking& booking = *timetable.find(folder);
        const double fraction = fractionDone(m_workspace, booking);
        entry->setTitle(booking.record.title());
        const QString silence = describeSilence(*m_workspace.history.open(folder));
        QString note = silence.isEmpty() ? sidebarNote(booking) : Tr::tr("No answer");
        if (const QString machine = m_workspace.history.machineNameOf(booking.record); !machine.isEmpty())
            note += " · " + machine;
        entry->setToolTip(
            plainToolTip(booking.record.title() + '\n' +
                         placed(m_workspace, booking, silence.isEmpty() ? describeTimes(booking) : silence)));
        entry->setNote(note, isActive(booking.record.status) || fraction > 0 ? std::optional(fraction) : std::nullopt);
    }
    mark();
}

void Sidebar::mark() {
    for (const auto& [page, entry] : m_pages) entry->setChecked(page == m_page);
    bool isListed = false;
    for (const auto& [folder, entry] : m_jobs) {
        entry->setChecked(m_page == Page::Job && folder == m_openJob);
        isListed = isListed || folder == m_openJob;
    }
    m_pages.at(Page::Job)->setTitle(m_workspace.history.recordOf(m_openJob).title());
    m_pages.at(Page::Job)->setHidden(isListed || m_openJob.empty());
}

}  // namespace danlu
