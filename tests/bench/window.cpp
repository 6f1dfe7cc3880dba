// How soon the window is up with 1,000 jobs, and its longest pauses in the wizard and with a live job of 1,000,000
// steps open.

#include <QAbstractButton>
#include <QApplication>
#include <QTemporaryDir>
#include <QThreadPool>
#include <cmath>
#include <fstream>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "base/installation.h"
#include "pauses.h"
#include "ui/shell/main_window.h"

namespace danlu {
namespace {

constexpr int kJobs = 1000;
constexpr int kSteps = 1'000'000;

void writeStep(std::ostream& events, int step) {
    events << R"({"event":"step","grad_norm":)" << 1 + std::sin(step) << R"(,"learning_rate":0.0001,"loss":)"
           << (100 / std::sqrt(step + 1e4)) + (std::sin(step * 1.7) / 20)
           << R"(,"peak_bytes":[21474836480,21374836480],"seconds":1.25,"step":)" << step
           << R"(,"steps":1100000,"time":)" << 1'700'000'000 + step << "}\n";
}

void makeJob(const fs::path& folder, int steps) {
    makeFolder(folder);
    std::ofstream(JobFolder(folder).jobFile()) << "[model]\npath = 'starter'\n";
    std::ofstream events(JobFolder(folder).events());
    events << R"({"event":"started","from_step":0,"time":1700000000})" << '\n';
    for (int step = 1; step <= steps; ++step) writeStep(events, step);
}

/// Each step is opened while the engine plans Wan 14B anew, so the page also takes that answer in.
void measureWizard(MainWindow& window, JobDraft& draft) {
    draft.form().chooseGoal("style");
    draft.form().chooseRelease("Wan-AI/Wan2.1-T2V-14B");
    draft.form().chooseData(starterDatasetFolder());
    draft.form().apply({{"parallel.devices", "2x4090"}, {"parallel.host_memory", "128GiB"}});
    draft.setShowsAll(true);
    using enum WizardStep;
    for (int number = 1; const WizardStep step : {Goal, Model, Data, Hardware, Review}) {
        QTimer::singleShot(0, [&] {
            draft.form().apply({{"train.lora_rank", 8 * number}});
            window.showWizard(step);
            window.grab();
        });
        const auto isPlanned = [&, turns = 0]() mutable { return ++turns > 1 && !draft.plan().isWaiting(); };
        report("Longest pause in step " + std::to_string(number) + " of the wizard", longestPauseUntil(isPlanned));
        if (!draft.plan().fits()) throw std::runtime_error("The wizard got no plan");
        ++number;
    }
}

void measure(const fs::path& home) {
    {
        JobStore store(historyFile());
        for (int index = 0; index < kJobs; ++index) {
            const fs::path folder = home / "jobs" / std::to_string(index);
            makeJob(folder, 10);
            store.save({folder, "starter", QDateTime::fromSecsSinceEpoch(index), JobStatus::Interrupted, 10, 10,
                        sizeOfFile(JobFolder(folder).events())});
        }
    }
    const JobFolder live(home / "live");
    makeJob(live.root(), kSteps);
    const JobLock lock(live);

    Times begin = Times::now();
    Workspace workspace;
    MainWindow window(workspace);
    window.show();
    window.grab();
    report("Window drawn with " + std::to_string(workspace.history.rowCount()) + " jobs", begin.elapsed());

    measureWizard(window, workspace.draft);

    int step = kSteps;
    std::ofstream events(live.events(), std::ios::app);
    QTimer trainer;
    QObject::connect(&trainer, &QTimer::timeout, [&] {
        writeStep(events, ++step);
        events.flush();
    });
    trainer.start(100);
    begin = Times::now();
    window.showJob(live.root());
    window.grab();
    report("Job page drawn", begin.elapsed());
    const std::shared_ptr<JobMonitor> job = workspace.history.open(live.root());
    report("Longest pause while reading", longestPauseUntil([&] { return job->progress().step >= kSteps; }));
    report("All steps read", begin.elapsed());
    for (const std::string tab : {"tab-overview", "tab-charts"}) {
        window.findChild<QAbstractButton*>(tab.c_str())->click();
        window.grab();
        report("Longest pause, live, in " + tab, longestPauseUntil([&, until = step + 50] { return step >= until; }));
    }
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    const QTemporaryDir home;
    for (const char* variable : {"XDG_DATA_HOME", "XDG_CONFIG_HOME"}) qputenv(variable, home.path().toUtf8());
    danlu::measure(danlu::toPath(home.path()));
    QThreadPool::globalInstance()->waitForDone();
}
