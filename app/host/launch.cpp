#include "app/host/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include <QDateTime>
#include <QFile>
#include <QProcess>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "base/error.h"
#include "base/installation.h"

namespace danlu {
namespace {

/// At log-out, a desktop ends all processes in the window's systemd scope, so where there are scopes this takes a new
/// one. A systemd-run that knows the flag might otherwise expand a $ in a job's path.
constexpr const char* kInOwnScope =
    "for flag in --expand-environment=no ''; do\n"
    "    scope=\"systemd-run --user --scope --quiet --collect $flag --\"\n"
    "    if [ -S \"$XDG_RUNTIME_DIR/systemd/private\" ] && $scope true 2>/dev/null; then exec $scope \"$@\"; fi\n"
    "done\n"
    "exec \"$@\"";

bool startDetached(const QStringList& command, const QString& log) {
    QProcess process;
    process.setProgram("/bin/sh");
    process.setArguments(QStringList{"-c", kInOwnScope, "danlu"} + command);
    process.setStandardInputFile(QProcess::nullDevice());
    process.setStandardOutputFile(log, QIODevice::Append);
    process.setStandardErrorFile(log, QIODevice::Append);
    return process.startDetached();
}

}  // namespace

std::optional<Launch> lastLaunch(const JobFolder& folder) {
    QFile file(toQString(folder.launchRecord()));
    if (!file.open(QIODevice::ReadOnly)) return std::nullopt;
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool alive = ::fcntl(file.handle(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    const QByteArrayList numbers = file.read(128).trimmed().split(' ');
    if (numbers.size() != 3) return std::nullopt;
    return Launch{alive, numbers[0].toLongLong(), numbers[1].toLongLong(), numbers[2].toDouble()};
}

void launchTraining(const JobFolder& folder) {
    if (::access(engineProgram().c_str(), X_OK) != 0) throw Error(engineMissing());
    const std::string root = folder.root().string();
    QFile file(toQString(folder.launchRecord()));
    if (!file.open(QIODevice::ReadWrite | QIODevice::Unbuffered)) {
        throw InputError("folder_unwritable", {{"path", root}, {"reason", systemReason(errno)}});
    }
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (::fcntl(file.handle(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) {
        throw InputError("job_running", {{"path", root}});
    }
    const QString record = QString("%1 %2 %3")
                               .arg(sizeOfFile(folder.events()))
                               .arg(sizeOfFile(folder.engineLog()))
                               .arg(QDateTime::currentMSecsSinceEpoch());
    file.write(record.leftJustified(64).toLatin1());  // Of one length, so that a reader never finds the file empty.
    ::fcntl(file.handle(), F_SETFD, 0);
    // The folder may have been moved since job.toml named it.
    const QStringList command{toQString(engineProgram()), "train", toQString(folder.jobFile()), "--json", "--set",
                              "output=" + toQString(root)};
    if (!startDetached(command, toQString(folder.engineLog()))) throw Error(engineMissing());
}

void launchQueueKeeper() {
    startDetached({toQString(programFolder() / "danlu"), "--queue"}, QProcess::nullDevice());
}

fs::path engineProgram() {
    const QString chosen = qEnvironmentVariable("DANLU_CLI");
    return chosen.isEmpty() ? programFolder() / "danlu-cli" : toPath(chosen);
}

Message engineMissing() {
    return {"engine_missing", {{"path", engineProgram().string()}}};
}

}  // namespace danlu
