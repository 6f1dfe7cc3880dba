// The window's longest pauses while it drives a job on another machine, behind a real sshd with 200 ms of delay. It
// exits with 1 if one is longer than 100 ms.

#include <QAbstractButton>
#include <QApplication>
#include <QTemporaryDir>
#include <QThreadPool>

#include "helpers/other_machines.h"
#include "helpers/ssh_server.h"
#include "pauses.h"

namespace danlu {
namespace {

constexpr double kLongestPauseMs = 100;

/// Returns the longest pause of all.
double measure() {
    test::SshServer server;
    server.network().setDelay(std::chrono::milliseconds(200));
    Workspace workspace;
    MainWindow window(workspace);
    window.show();
    window.grab();
    double longest = 0;
    const auto time = [&](const char* what, const std::function<void()>& begin, const std::function<bool()>& isDone) {
        bool hasBegun = false;
        QTimer::singleShot(5, [&] {
            begin();
            hasBegun = true;
        });
        const QDeadlineTimer patience(std::chrono::minutes(5));
        const Times pause = longestPauseUntil([&] { return (hasBegun && isDone()) || patience.hasExpired(); });
        if (patience.hasExpired()) throw std::runtime_error(std::string("It never got through ") + what);
        report(std::string("Longest pause in ") + what, pause);
        longest = std::max(longest, pause.wall);
    };

    ListedMachine& machine = workspace.machines.save({server.machine(), 2, "$"});
    const auto connect = [&] {
        window.showPage(Page::Machines);
        machine.look();
    };
    time("connecting", connect, [&] { return machine.hardware().has_value(); });
    JobDraft& draft = workspace.draft;
    draft.form().chooseMachine(machine.id());
    test::draftQuickJob(draft.form(), 100'000);
    draft.form().apply({{"train.save_every", 5}, {"preview.every", 5}});
    time("Review", [&] { window.showWizard(WizardStep::Review); }, [&] { return draft.canStart(); });

    std::shared_ptr<JobMonitor> job;
    const auto start = [&] {
        window.findChild<QAbstractButton*>("start")->click();
        job = workspace.history.open(workspace.history.records().front().folder);
    };
    time("starting and sending", start, [&] { return job->progress().step > 0; });
    for (const char* tab : {"tab-overview", "tab-charts"}) {
        time(
            tab, [&] { window.findChild<QAbstractButton*>(tab)->click(); },
            [&, until = job->progress().step + 30] { return job->progress().step >= until; });
    }
    time(
        "losing the connection", [&] { server.network().cut(); },
        [&] { return job->remote().value().silentSince.has_value(); });
    time(
        "catching up", [&] { server.network().restore(); },
        [&, until = job->progress().step + 30] { return job->progress().step >= until; });
    time("pausing and fetching", [&] { job->send({Command::Kind::Stop}); }, [&] { return job->isSettled(); });
    return longest;
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    const QTemporaryDir home;
    for (const char* variable : {"XDG_DATA_HOME", "XDG_CONFIG_HOME"}) qputenv(variable, home.path().toUtf8());
    const double longest = danlu::measure();
    QThreadPool::globalInstance()->waitForDone();
    return longest > danlu::kLongestPauseMs ? 1 : 0;
}
