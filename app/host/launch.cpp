#include "app/host/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include <QProcess>

#include "app/format.h"
#include "base/error.h"
#include "base/installation.h"
#include "remote/launch_record.h"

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

void launchTraining(const JobFolder& folder) {
    if (::access(engineProgram().c_str(), X_OK) != 0) throw Error(engineMissing());
    const std::string root = folder.root().string();
    const remote::Descriptor alive = remote::LaunchRecord::begin(folder);
    ::fcntl(alive.get(), F_SETFD, 0);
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
