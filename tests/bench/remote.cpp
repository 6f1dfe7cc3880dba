// Sends a job with 10,000 files through the real sshd at 200 ms of delay, and then the same dataset again: unchanged,
// and with one new caption. Each time runs from the launch until the engine there has been started.

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QTimer>
#include <fstream>
#include <iostream>

#include "app/remote/remote_host.h"
#include "base/installation.h"
#include "helpers/ssh_server.h"
#include "remote/mirror/link_status.h"

namespace danlu {
namespace {

constexpr int kClips = 5000;

void makeDataset(const fs::path& folder) {
    makeFolder(folder);
    const std::string clip = readFile(starterDatasetFolder() / "blue_circle_down.mp4");
    for (int index = 0; index < kClips; ++index) {
        const std::string number = std::to_string(10'000'000 + index);
        // A box that players skip makes each clip another file.
        std::ofstream(folder / (number + ".mp4"), std::ios::binary)
            << clip << std::string(3, '\0') << '\x10' << "free" << number;
        std::ofstream(folder / (number + ".txt")) << "a blue circle, number " << number;
    }
}

void timeLaunch(const std::string& what, test::SshServer& server, RemoteHost& host, const fs::path& dataset) {
    const JobFolder folder(dataset.parent_path() / remote::randomId());
    JobFile job;
    job.fill(
        {{"output", folder.root()}, {"model.path", kStarter}, {"data.path", dataset}, {"parallel.devices", "cpu:1"}});
    remote::assignMachine(folder, "box", "box");
    writeFileAtomically(folder.jobFile(), job.toToml());
    const std::unique_ptr<JobLink> link = host.follow(folder, [](const JobNews&) {});

    std::int64_t longestPause = 0;
    const auto waitUntil = [&](const std::function<bool()>& isReached) {
        QEventLoop loop;
        QElapsedTimer turn;
        QTimer timer;
        QObject::connect(&timer, &QTimer::timeout, [&] {
            longestPause = std::max<std::int64_t>(longestPause, turn.restart());
            if (isReached()) loop.quit();
        });
        turn.start();
        timer.start(5);
        loop.exec();
    };
    const std::int64_t sent = server.network().sentBytes();
    QElapsedTimer clock;
    clock.start();
    link->launch();
    waitUntil([&] { return !remote::LaunchRequest::of(folder); });
    const std::int64_t time = clock.elapsed();
    if (remote::isSettled(folder)) throw std::runtime_error(readFile(folder.events()));
    link->send({Command::Kind::Stop});
    waitUntil([&] { return remote::isSettled(folder); });
    std::cout << what << ": " << time << " ms, " << formatBytes(server.network().sentBytes() - sent)
              << " sent, longest pause " << longestPause << " ms\n";
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) try {
    using namespace danlu;
    const QCoreApplication application(argc, argv);
    const test::Scratch scratch;
    qputenv("XDG_CACHE_HOME", (scratch / "cache").c_str());
    makeDataset(scratch / "data");
    test::SshServer server;
    server.network().setDelay(std::chrono::milliseconds(200));
    RemoteHost host(server.machine());
    timeLaunch("First sending, with the login", server, host, scratch / "data");
    timeLaunch("Unchanged", server, host, scratch / "data");
    std::ofstream(scratch / "data/10000000.txt") << "another caption";
    timeLaunch("One caption changed", server, host, scratch / "data");
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
