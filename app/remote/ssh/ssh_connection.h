#pragma once

#include <QMap>
#include <QObject>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "app/remote/ssh/ssh_question.h"
#include "app/remote/ssh/ssh_target.h"
#include "base/files.h"

namespace danlu {

class SshProcess;

/// A script for bash on the other machine. What varies reaches it on standard input, never in its text.
struct SshScript {
    QByteArray fixedText;
    /// Standard input is these bytes, and then this file if one is named.
    QByteArray input;
    fs::path inputFile;
};

struct SshOutcome {
    /// Set if the script did not run to its end: no login, a lost connection, or an unreadable input file.
    std::optional<Message> failure;
    int exitCode = 0;
    /// The end of its standard error.
    QString complaints;
};

/// Any of these may be left empty, and any may destroy the run.
struct SshListener {
    /// Takes each line of standard output, without what the login printed before the script.
    std::function<void(const QString& line)> printed;
    std::function<void(std::int64_t sentBytes, std::int64_t totalBytes)> progressed;
    std::function<void(const SshOutcome& outcome)> ended;
};

/// The way to one machine through the system's OpenSSH. It must outlive the runs that it hands out.
///
/// A password is kept in memory until this is destroyed, so that a lost connection comes back by itself. The login is
/// shared with the user's other Danlu processes, so the queue goes on after the window has closed.
class SshConnection : public QObject {
    Q_OBJECT

public:
    explicit SshConnection(SshTarget target) : m_target(std::move(target)) {}

    [[nodiscard]] const SshTarget& target() const { return m_target; }
    /// For later runs. It forgets the passwords.
    void setTarget(SshTarget target);

    /// Whether somebody answers questions. Without, which is the default, a run that needs an answer fails.
    void setAttended(bool isAttended) { m_isAttended = isAttended; }
    [[nodiscard]] bool isAttended() const { return m_isAttended; }
    /// The one that waits for an answer.
    [[nodiscard]] std::optional<SshQuestion> question() const;
    /// Gives the password or the code. For a host key, it trusts that key, and the text is ignored.
    void answer(const QString& text = {});
    /// The run that asked fails with "ssh.declined".
    void decline();

    /// Destroying the result ends the run. The listener is first called after this has returned.
    [[nodiscard]] std::unique_ptr<QObject> run(const SshScript& script, SshListener listener);
    /// Ends the shared login, for all processes, and forgets the passwords.
    void logOut();

Q_SIGNALS:
    /// A question has come, or has gone.
    void questionChanged();

private:
    friend class SshProcess;

    struct Inquiry {
        SshProcess* asker = nullptr;
        SshQuestion question;
    };

    void ask(SshProcess& asker, const SshQuestion& question);
    void withdrawQuestionsOf(const SshProcess& asker);
    /// Gives the answer that the user has given before, if there is one.
    bool answerFromMemory(const Inquiry& inquiry);
    void showNextQuestion();

    SshTarget m_target;
    bool m_isAttended = false;
    std::deque<Inquiry> m_inquiries;
    /// By prompt.
    QMap<QString, QString> m_secrets;
    /// The fingerprints that the user has accepted, by host.
    QMap<QString, QString> m_trustedKeys;
};

}  // namespace danlu
