#pragma once

#include <QBoxLayout>
#include <QWidget>

#include "app/history/timetable.h"
#include "app/workspace.h"
#include "ui/shell/navigator.h"

namespace danlu {

/// Calls `refresh` soon after any job or download has changed, and now and then as time passes, while `owner` lives.
void followTimetable(Workspace& workspace, QWidget* owner, const std::function<void()>& refresh);

/// "about 2 h 5 min left · done at 07:40", as far as that is known.
QString describeTimes(const Booking& booking);
/// What a queued job waits for.
QString describeWait(const Workspace& workspace, const Booking& booking);
/// The words, after the name of the job's machine unless that is this computer.
QString placed(const Workspace& workspace, const Booking& booking, const QString& words);
/// From 0 to 1: of its training, or of the download that it waits for.
double fractionDone(const Workspace& workspace, const Booking& booking);
/// A sweep's title, and when its last job ends.
QString describeGroup(const Timetable& timetable, const Submission& member);

/// A card with every running and queued job and its time left. It hides while there is none.
class ActiveJobs : public QWidget {
public:
    ActiveJobs(Workspace& workspace, Navigator& navigator);

private:
    using Updater = std::function<void(const Timetable&)>;

    void refresh();
    void addGroupLine(const Submission& member);
    void addJobLine(const Booking& booking, bool isFirstInQueue);

    Workspace& m_workspace;
    Navigator& m_navigator;
    QBoxLayout* m_lines;
    QWidget* m_scroller;
    /// What the lines were built for.
    QStringList m_listed;
    std::vector<Updater> m_updaters;
};

}  // namespace danlu
