#include "ui/history/active_jobs.h"

#include <QPainter>
#include <algorithm>
#include <cmath>
#include <set>

#include "app/format.h"
#include "app/jobs/job_words.h"
#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kLineHeight = kControlHeight + space::kTiny;
constexpr int kMostLinesInView = 5;

/// A job's name, which opens it.
class JobNameButton : public QAbstractButton {
public:
    explicit JobNameButton(const QString& title) {
        setObjectName("open-active");
        setText(title);
        setShortcut({});  // An ampersand in the name would have made one.
        setCursor(Qt::PointingHandCursor);
        setFocusPolicy(Qt::TabFocus);
        setAttribute(Qt::WA_Hover);
        setFixedSize(190, kControlHeight);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        if (hasFocus()) drawPanel(painter, rect(), Qt::transparent, theme().accent);
        painter.setFont(fontFor(TextRole::Strong));
        painter.setPen(underMouse() ? theme().accent : theme().text);
        painter.drawText(rect(), Qt::AlignVCenter, painter.fontMetrics().elidedText(text(), Qt::ElideMiddle, width()));
    }
};

const ModelLibrary::Transfer* transferFor(const Workspace& workspace, const Booking& booking) {
    const std::vector<ModelLibrary::Transfer>& transfers = workspace.models.transfers();
    const auto found =
        std::ranges::find_first_of(transfers, booking.submission.downloads, {}, &ModelLibrary::Transfer::name);
    return found == transfers.end() || found->totalBytes == 0 ? nullptr : &*found;
}

}  // namespace

void followTimetable(Workspace& workspace, QWidget* owner, const std::function<void()>& refresh) {
    // Making a timetable may itself change the history, so none is made inside the history's signal.
    auto* timer = new QTimer(owner);
    QObject::connect(timer, &QTimer::timeout, owner, [timer, refresh] {
        timer->start(std::chrono::seconds(5));
        refresh();
    });
    const auto hasten = [timer] {
        constexpr int kSoonMs = 100;
        if (timer->remainingTime() > kSoonMs) timer->start(kSoonMs);
    };
    QObject::connect(&workspace.history, &JobHistory::dataChanged, owner, hasten);
    QObject::connect(&workspace.history, &JobHistory::rowsRemoved, owner, hasten);
    QObject::connect(&workspace.history, &JobHistory::modelReset, owner, hasten);
    QObject::connect(&workspace.models, &ModelLibrary::progressed, owner, hasten);
    timer->start(0);
}

QString describeTimes(const Booking& booking) {
    if (booking.comesTooLate) return Tr::tr("its turn comes after its Done by time");
    if (!booking.seconds) return {};
    const QString length = formatDuration(std::ceil(*booking.seconds));
    QString words =
        isActive(booking.record.status) ? Tr::tr("about %1 left").arg(length) : Tr::tr("takes about %1").arg(length);
    if (booking.endsIn) words += " · " + Tr::tr("ends at %1").arg(formatTimeIn(*booking.endsIn));
    return words;
}

QString describeWait(const Workspace& workspace, const Booking& booking) {
    if (booking.record.status == JobStatus::Missing) return statusName(JobStatus::Missing);
    if (booking.isHeldBack && booking.submission.downloads.empty())
        return Tr::tr("Waits until its dataset is prepared");
    if (booking.submission.downloads.empty())
        return booking.after.isEmpty() ? Tr::tr("Waiting for its devices...")
                                       : Tr::tr("Starts after %1").arg(booking.after);
    if (const ModelLibrary::Transfer* transfer = transferFor(workspace, booking)) {
        return Tr::tr("Downloading %1: %2 of %3")
            .arg(formatSource(transfer->name), formatSize(transfer->doneBytes), formatSize(transfer->totalBytes));
    }
    const std::string& name = booking.submission.downloads.front();
    return (workspace.models.failureOf(name) ? Tr::tr("The download of %1 failed, and will be tried again")
                                             : Tr::tr("Waits for the download of %1"))
        .arg(formatSource(name));
}

QString placed(const Workspace& workspace, const Booking& booking, const QString& words) {
    const QString machine = workspace.history.machineNameOf(booking.record);
    if (machine.isEmpty() || words.contains(machine)) return words;
    return words.isEmpty() ? machine : machine + " · " + words;
}

double fractionDone(const Workspace& workspace, const Booking& booking) {
    if (const ModelLibrary::Transfer* transfer = transferFor(workspace, booking))
        return static_cast<double>(transfer->doneBytes) / static_cast<double>(transfer->totalBytes);
    return std::min(1.0, static_cast<double>(booking.record.step) / std::max(booking.record.totalSteps, 1));
}

QString describeGroup(const Timetable& timetable, const Submission& member) {
    QString words = Tr::tr("Sweep: %1").arg(member.groupTitle);
    if (const std::optional<double> end = timetable.endOfGroup(member.group))
        words += " · " + Tr::tr("all done by %1").arg(formatTimeIn(*end));
    return words;
}

ActiveJobs::ActiveJobs(Workspace& workspace, Navigator& navigator)
    : m_workspace(workspace),
      m_navigator(navigator),
      m_lines(column({}, 0)),
      m_scroller(scrolling(column({m_lines, grow()}, 0))) {
    setObjectName("queue");
    setLayout(column({card(column({label(Tr::tr("Running and queued"), TextRole::Heading), m_scroller}, space::kTiny),
                           space::kMedium)}));
    hide();
    followTimetable(workspace, this, [this] { refresh(); });
}

void ActiveJobs::refresh() {
    const Timetable timetable(m_workspace.history, m_workspace.queue);
    QStringList listed;
    for (const Booking& booking : timetable.bookings())
        listed << toQString(booking.record.folder) + booking.record.name + (isActive(booking.record.status) ? "+" : "");
    if (std::exchange(m_listed, listed) != listed) {
        m_updaters.clear();
        clearLayout(*m_lines);
        std::set<std::string> groups{""};
        int queued = 0;
        for (const Booking& booking : timetable.bookings()) {
            if (groups.insert(booking.submission.group).second) addGroupLine(booking.submission);
            addJobLine(booking, !isActive(booking.record.status) && queued++ == 0);
        }
        m_scroller->setFixedHeight(std::min(m_lines->count(), kMostLinesInView) * kLineHeight);
        setHidden(listed.isEmpty());
    }
    for (const Updater& update : m_updaters) update(timetable);
}

void ActiveJobs::addGroupLine(const Submission& member) {
    QLabel* words = elidedLabel({});
    words->setObjectName("sweep");
    setTextColor(*words, theme().info);
    QPushButton* compare = button("compare-sweep", Tr::tr("Compare"), [this, id = member.group] {
        m_navigator.showComparison(jobsOfGroup(m_workspace.history, id));
    });
    compare->setFlat(true);
    QWidget* line = group(row({grow(words), compare}));
    line->setFixedHeight(kLineHeight);
    m_lines->addWidget(line);
    m_updaters.emplace_back(
        [words, member](const Timetable& timetable) { words->setText(describeGroup(timetable, member)); });
}

void ActiveJobs::addJobLine(const Booking& booking, bool isFirstInQueue) {
    const fs::path folder = booking.record.folder;
    auto* name = new JobNameButton(booking.record.title());
    connect(name, &QAbstractButton::clicked, this, [this, folder] { m_navigator.showJob(folder); });
    QProgressBar* bar = progressBar();
    bar->setFixedWidth(96);
    QLabel* state = elidedLabel({}, TextRole::Muted);
    state->setObjectName("active-state");
    QLabel* times = label({});
    times->setObjectName("time-left");
    const auto control = [&](const char* id, const char* icon, const QString& purpose, std::function<void()> action) {
        QPushButton* made = button(id, {}, std::move(action));
        made->setIcon(tintedIcon(icon, theme().muted));
        made->setAccessibleName(purpose);
        made->setToolTip(purpose);
        made->setFlat(true);
        made->setFixedSize(28, 28);
        QSizePolicy keepsItsRoom = made->sizePolicy();
        keepsItsRoom.setRetainSizeWhenHidden(true);
        made->setSizePolicy(keepsItsRoom);
        return made;
    };
    QPushButton* up = control("move-up", "up", Tr::tr("Move up"), [this, folder] { m_workspace.queue.moveUp(folder); });
    QPushButton* out =
        control("withdraw", "cross", Tr::tr("Leave the queue"), [this, folder] { m_workspace.queue.withdraw(folder); });
    QWidget* line = group(row({name, bar, grow(state), times, row({up, out}, 0)}, space::kMedium));
    line->setFixedHeight(kLineHeight);
    up->setHidden(isActive(booking.record.status) || isFirstInQueue);
    out->setHidden(isActive(booking.record.status));
    m_lines->addWidget(line);
    m_updaters.emplace_back([=, this](const Timetable& timetable) {
        const Booking& now = *timetable.find(folder);
        const std::shared_ptr<JobMonitor> job = m_workspace.history.open(folder);
        setProgress(*bar, std::llround(1000 * fractionSent(*job).value_or(fractionDone(m_workspace, now))), 1000);
        state->setText(placed(m_workspace, now,
                              isActive(now.record.status) ? describePhase(*job) : describeWait(m_workspace, now)));
        times->setText(describeTimes(now));
    });
}

}  // namespace danlu
