#pragma once

#include <QPointer>
#include <QProcess>
#include <QSet>
#include <QTemporaryDir>
#include <QTimer>

#include "app/remote/ssh/ssh_connection.h"
#include "remote/wire/descriptor.h"

class QLocalServer;
class QLocalSocket;

namespace danlu {

/// One ssh, from its login to the end of its script.
class SshProcess : public QObject {
    Q_OBJECT

public:
    /// With a socket, that is the script's standard input and output; otherwise those are `process()`'s.
    SshProcess(SshConnection& connection, const QByteArray& fixedScript,
               remote::Descriptor socket = remote::Descriptor());
    ~SshProcess() override;
    SshProcess(const SshProcess&) = delete;
    SshProcess& operator=(const SshProcess&) = delete;

    [[nodiscard]] QProcess& process() { return m_process; }
    /// The arguments that name the login which the user's Danlu processes share. Empty if there is no place for it.
    static QStringList sharedLoginOf(const SshTarget& target);

    // For SshConnection.
    void answer(const SshQuestion& question, const QString& text);
    [[nodiscard]] bool hasAnswered(const SshQuestion& question) const { return m_answered.contains(question.prompt); }
    /// Ends it. `ended` follows later.
    void fail(const Message& failure);

Q_SIGNALS:
    void loggedIn();
    void ended(const danlu::SshOutcome& outcome);

private:
    void start();
    void takeQuestion();
    void readComplaints();
    void finish();
    [[nodiscard]] bool askAboutChangedKey(const QString& log);
    [[nodiscard]] Message failureToLogIn(const QString& log) const;
    [[nodiscard]] QString logFile() const { return m_folder.filePath("log"); }
    void kill();
    void end(const SshOutcome& outcome);

    SshConnection& m_connection;
    SshTarget m_target;
    QString m_command;
    remote::Descriptor m_socket;
    QTemporaryDir m_folder;
    QLocalServer* m_askpass;
    QPointer<QLocalSocket> m_asker;
    QSet<QString> m_answered;
    /// The known_hosts file that has the host's old key.
    QString m_offendingFile;
    QByteArray m_complaints;
    /// A shared login silences its jump hosts, so one that fails there is tried again without sharing, for the reason.
    bool m_listensToJumpHost = false;
    bool m_isLoggedIn = false;
    bool m_hasEnded = false;
    QTimer m_patience;
    QProcess m_process;
    QProcess m_keyRemoval;
};

}  // namespace danlu
