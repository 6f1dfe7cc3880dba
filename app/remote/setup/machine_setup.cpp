#include "app/remote/setup/machine_setup.h"

#include <unistd.h>

#include <QLocale>
#include <QTimer>
#include <csignal>

#include "app/format.h"
#include "app/host/launch.h"
#include "app/host/runtime_installer.h"
#include "base/error.h"
#include "base/installation.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

// The exit codes of install.sh.
constexpr int kRuntimeNeedsRoom = 3;
constexpr int kKitOfOtherVersion = 4;

fs::path setupScript(const char* name) {
    const fs::path inCheckout = resourceFolder() / "../scripts/remote" / name;
    return nameIsTaken(inCheckout) ? inCheckout : programFolder() / "../scripts/remote" / name;
}

/// In the package, danlu-cli is a script that starts this.
fs::path engineBinary() {
    const fs::path packaged = engineProgram().parent_path() / "../engine/danlu-cli";
    return nameIsTaken(packaged) ? packaged : engineProgram();
}

std::string endOfOutput(const QString& text) {
    return text.trimmed().section('\n', -1).right(400).toStdString();
}

}  // namespace

MachineSetup::MachineSetup(SshConnection& ssh) : m_ssh(ssh) {
    m_bundler.setChildProcessModifier([] { ::setpgid(0, 0); });
    connect(&m_bundler, &QProcess::finished, this, [this](int code, QProcess::ExitStatus status) {
        if (code == 0 && status == QProcess::NormalExit) return std::exchange(m_afterBundle, {})();
        finish(Message{"setup.bundle_failed", {{"detail", endOfOutput(m_bundler.readAllStandardError())}}});
    });
    connect(&m_bundler, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
            finish(Message{"setup.bundle_failed", {{"detail", m_bundler.errorString().toStdString()}}});
    });
}

MachineSetup::~MachineSetup() {
    m_bundler.disconnect(this);
    if (m_bundler.processId() > 0) ::kill(-static_cast<pid_t>(m_bundler.processId()), SIGKILL);
    m_bundler.waitForFinished();
}

QString MachineSetup::buildId() {
    static const QString id = QString::fromStdString(contentsChecksum(engineBinary())).left(16);
    return id;
}

void MachineSetup::start() {
    m_there = {};
    Q_EMIT progressed({});
    const auto looked = [this](const SshOutcome& outcome) {
        const QString build = m_there.first("build");
        // An engine without a build's id is one that the user put there.
        if (m_there.first("version").toStdString() == programVersion() && (build.isEmpty() || build == buildId()))
            return finish({});
        if (outcome.exitCode != 0)
            return finish(Message{"setup.failed", {{"detail", endOfOutput(outcome.complaints)}}});
        if (const QString system = m_there.first("system"); system != "Linux x86_64")
            return finish(Message{"setup.system", {{"system", endOfOutput(system)}}});
        if (const QString tools = m_there.all("lacks").join(", "); !tools.isEmpty())
            return finish(Message{"setup.tools", {{"tools", endOfOutput(tools)}}});
        bundle({"list"}, [this] { chooseRoutes(); });
    };
    const auto note = [this](const QString& line) {
        constexpr int kMostFacts = 1000;
        if (m_there.lines.size() < kMostFacts) m_there.lines.append(line);
    };
    runThere("look.sh", {}, {.printed = note, .ended = looked});
}

void MachineSetup::chooseRoutes() {
    m_routes = setupRoutes({QString(m_bundler.readAllStandardOutput()).split('\n')}, m_there, buildId());
    advance();
}

void MachineSetup::advance() {
    for (const QString& part : m_routes.front().parts) {
        if (m_there.all("has").contains(part)) continue;
        Q_EMIT progressed({.stage = SetupProgress::Stage::Sending});
        m_scratch.emplace();
        return bundle({part.section('-', 0, 0), m_scratch->filePath("part.tar.gz")}, [this, part] { send(part); });
    }
    install();
}

void MachineSetup::send(const QString& part) {
    const auto report = [this](std::int64_t sent, std::int64_t total) {
        Q_EMIT progressed({.stage = SetupProgress::Stage::Sending, .sentBytes = sent, .totalBytes = total});
    };
    const auto sent = [this, part](const SshOutcome& outcome) {
        m_scratch.reset();
        if (outcome.complaints.contains("No space left") || outcome.complaints.contains("quota exceeded"))
            return finish(Message{"setup.home_full"});
        if (outcome.exitCode != 0)
            return finish(Message{"setup.failed", {{"detail", endOfOutput(outcome.complaints)}}});
        m_there.lines.append("has " + part);
        advance();
    };
    runThere("receive.sh",
             {.input = part.toUtf8() + '\n', .inputFile = toPath(m_scratch.value().filePath("part.tar.gz"))},
             {.progressed = report, .ended = sent});
}

void MachineSetup::install() {
    const SetupRoute& route = m_routes.front();
    const QStringList lines{route.parts.last(),  buildId(),    QString::fromStdString(programVersion()),
                            route.parts.first(), route.python, QLocale().name()};
    Q_EMIT progressed({.stage = SetupProgress::Stage::Installing});
    const auto last = std::make_shared<QString>();
    const auto note = [this, last](const QString& line) {
        if (line == "checking") return Q_EMIT progressed({.stage = SetupProgress::Stage::Checking});
        if (line.trimmed().isEmpty()) return;
        *last = QString::fromStdString(endOfOutput(line));
        Q_EMIT progressed({.stage = SetupProgress::Stage::Installing, .lastLine = *last});
    };
    const auto installed = [this, last](const SshOutcome& outcome) {
        if (outcome.exitCode == 0) return finish({});
        const Json arguments{
            {"detail", last->toStdString()}, {"bytes", RuntimeInstaller::kBytes}, {"own", programVersion()}};
        giveUpRoute({outcome.exitCode == kRuntimeNeedsRoom    ? "setup.runtime_room"
                     : outcome.exitCode == kKitOfOtherVersion ? "setup.other_version"
                                                              : "setup.failed",
                     arguments});
    };
    runThere("install.sh", {.input = lines.join('\n').toUtf8() + '\n'}, {.printed = note, .ended = installed});
}

void MachineSetup::giveUpRoute(const Message& problem) {
    m_routes.erase(m_routes.begin());
    if (m_routes.empty()) return finish(problem);
    advance();
}

void MachineSetup::finish(const std::optional<Message>& problem) {
    m_scratch.reset();
    QTimer::singleShot(0, this, [this, problem] { Q_EMIT ended(problem); });
}

void MachineSetup::bundle(const QStringList& arguments, std::function<void()> next) {
    m_afterBundle = std::move(next);
    m_bundler.start(toQString(setupScript("bundle.sh")), QStringList{toQString(engineBinary())} + arguments);
}

void MachineSetup::runThere(const char* script, SshScript call, SshListener listener) try {
    call.fixedText = QByteArray::fromStdString(readFile(setupScript(script)));
    listener.ended = [this, next = std::move(listener.ended)](const SshOutcome& outcome) {
        // The next step replaces the run, and with it this function.
        QTimer::singleShot(0, this,
                           [this, next, outcome] { outcome.failure ? finish(outcome.failure) : next(outcome); });
    };
    m_run = m_ssh.run(call, std::move(listener));
} catch (const Error& error) {
    finish(error.message());
}

}  // namespace danlu
