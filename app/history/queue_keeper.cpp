#include "app/history/queue_keeper.h"

#include <QDBusConnection>
#include <QDBusMessage>

#include "app/history/awaited_models.h"
#include "app/history/file_lock.h"
#include "app/host/local_host.h"
#include "app/machines/machine_words.h"
#include "app/machines/stalls.h"
#include "app/preferences/language.h"
#include "app/preferences/preferences.h"

namespace danlu {
namespace {

void notifyDesktop(const QString& title, const QString& text) {
    const QString service = "org.freedesktop.Notifications";
    QDBusMessage call = QDBusMessage::createMethodCall(service, "/org/freedesktop/Notifications", service, "Notify");
    // The body may hold markup, the title may not.
    call << Tr::tr("Danlu") << 0U << "danlu" << title << text.toHtmlEscaped() << QStringList()
         << QVariantMap{{"desktop-entry", "danlu"}} << -1;
    constexpr int kPatienceMs = 2000;
    QDBusConnection::sessionBus().call(call, QDBus::Block, kPatienceMs);
}

/// `idle` is the machine that the job leaves on, if any. A pause may reach that long after it was asked for.
void announce(const JobRecord& record, JobStatus status, const std::optional<Message>& error,
              const ListedMachine* idle = nullptr) {
    const bool isNews =
        status == JobStatus::Finished || status == JobStatus::Failed || status == JobStatus::Interrupted;
    if (!isNews && idle == nullptr) return;
    installLanguage(Preferences().language());
    QString text = error ? say(*error) : Tr::tr("Step %1 of %2").arg(record.step).arg(record.totalSteps);
    if (idle != nullptr) text += '\n' + describeIdling(*idle);
    notifyDesktop(Tr::tr("%1: %2").arg(record.title(), statusName(status)), text);
}

void announceStall(const QString& name, const Message& problem) {
    installLanguage(Preferences().language());
    notifyDesktop(Tr::tr("Nothing comes from %1, which may still cost money").arg(name), say(problem));
}

}  // namespace

void announceFailures(const JobHistory& history, const JobQueue& queue, const Shutdowns& shutdowns) {
    QObject::connect(&shutdowns, &Shutdowns::failed, &shutdowns, [](const QString& name, const Message& reason) {
        installLanguage(Preferences().language());
        notifyDesktop(Tr::tr("%1 was not shut down").arg(name), say(reason));
    });
    QObject::connect(&queue, &JobQueue::launchFailed, &queue, [&history](const fs::path& folder, const Message& error) {
        announce(history.recordOf(folder), JobStatus::Failed, error);
    });
}

int keepQueue() {
    FileLock alone(dataFolder() / "keeper.lock");
    if (!alone.tryLock()) return 0;
    LocalHost host;
    Machines machines(machinesFolder(), false);
    JobHistory history(host, historyFile(), &machines);
    JobQueue queue(history, queueLockFile());
    Shutdowns shutdowns(machines, history);
    Preferences preferences;
    ModelLibrary library(host, preferences);
    const AwaitedModels awaited(queue, library);
    QObject::connect(&history, &JobHistory::ended, &queue, [&](const JobMonitor& job) {
        announce(history.recordOf(job.folder().root()), job.status(), job.progress().error,
                 shutdowns.staysOnAfter(job) ? job.machine() : nullptr);
    });
    Stalls stalls(history);
    QObject::connect(&stalls, &Stalls::found, &stalls, announceStall);
    announceFailures(history, queue, shutdowns);
    const auto hasWork = [&] { return queue.hasWork() || shutdowns.hasWork(); };
    QTimer timer;
    QObject::connect(&timer, &QTimer::timeout, &queue, [&] {
        if (hasWork()) return;
        // A job submitted after this gets a new keeper, and one submitted before it is seen below.
        alone.unlock();
        history.sync();
        if (!hasWork() || !alone.tryLock()) QCoreApplication::quit();
    });
    timer.start(std::chrono::seconds(1));
    return QCoreApplication::exec();
}

}  // namespace danlu
