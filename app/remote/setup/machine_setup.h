#pragma once

#include <QProcess>
#include <QTemporaryDir>

#include "app/remote/setup/setup_route.h"
#include "app/remote/ssh/ssh_connection.h"

namespace danlu {

struct SetupProgress {
    enum class Stage : std::uint8_t { Looking, Sending, Installing, Checking };

    Stage stage = Stage::Looking;
    /// Of the part that is being sent. The total is 0 while that is still being packed.
    std::int64_t sentBytes = 0;
    std::int64_t totalBytes = 0;
    /// What the installer last printed there.
    QString lastLine;
};

/// Puts this build of the engine on another machine, without root, as ~/.danlu/engine/bin/danlu-cli. The engine that is
/// there stays in use until the new one has started, and for as long as a job runs on it. Destroying this stops the
/// work.
class MachineSetup : public QObject {
    Q_OBJECT

public:
    /// The connection must outlive it.
    explicit MachineSetup(SshConnection& ssh);
    ~MachineSetup() override;
    MachineSetup(const MachineSetup&) = delete;
    MachineSetup& operator=(const MachineSetup&) = delete;

    /// Tells this computer's engine from any other build, also of the same version.
    static QString buildId();

    /// Only what is missing is sent, so on a machine that is ready it takes one round trip.
    void start();

Q_SIGNALS:
    void progressed(const danlu::SetupProgress& progress);
    /// It may destroy this.
    void ended(const std::optional<danlu::Message>& problem);

private:
    void chooseRoutes();
    /// Sends the route's next missing part, or else installs.
    void advance();
    void send(const QString& part);
    void install();
    void giveUpRoute(const Message& problem);
    void finish(const std::optional<Message>& problem);

    /// Runs bundle.sh here, and `next` if that succeeds.
    void bundle(const QStringList& arguments, std::function<void()> next);
    /// Runs a script of scripts/remote there. `listener` hears of the end only if the connection has held.
    void runThere(const char* script, SshScript call, SshListener listener);

    SshConnection& m_ssh;
    SetupFacts m_there;
    std::vector<SetupRoute> m_routes;
    std::optional<QTemporaryDir> m_scratch;
    QProcess m_bundler;
    std::function<void()> m_afterBundle;
    std::unique_ptr<QObject> m_run;
};

}  // namespace danlu
