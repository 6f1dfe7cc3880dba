#include "app/remote/ssh/ssh_connection.h"

#include <QFile>
#include <algorithm>

#include "app/format.h"
#include "app/remote/ssh/ssh_process.h"

namespace danlu {
namespace {

constexpr const char* kScriptMark = "DANLU-SCRIPT";

class ScriptRun : public QObject {
public:
    ScriptRun(SshConnection& connection, const SshScript& script, SshListener listener)
        : m_listener(std::move(listener)),
          m_input(script.input),
          m_file(toQString(script.inputFile)),
          m_ssh(connection, "printf '\\n" + QByteArray(kScriptMark) + "\\n'\n" + script.fixedText) {
        if (!script.inputFile.empty() && !m_file.open(QIODevice::ReadOnly))
            m_ssh.fail({"file_unreadable", {{"path", script.inputFile}, {"reason", systemReason(errno)}}});
        m_totalBytes = m_input.size() + (m_file.isOpen() ? m_file.size() : 0);
        // Queued, so that a listener which destroys this is never called from inside the process.
        connect(&m_ssh, &SshProcess::loggedIn, this, [this] { feed(0); }, Qt::QueuedConnection);
        connect(&m_ssh.process(), &QProcess::bytesWritten, this, &ScriptRun::feed, Qt::QueuedConnection);
        connect(
            &m_ssh.process(), &QProcess::readyReadStandardOutput, this, [this] { readLines(); }, Qt::QueuedConnection);
        connect(&m_ssh, &SshProcess::ended, this, [this](const SshOutcome& outcome) {
            if (!readLines()) return;
            if (const auto ended = m_listener.ended) ended(outcome);
        });
    }

private:
    void feed(qint64 writtenBytes) {
        constexpr qint64 kPiece = 256 << 10;
        QProcess& process = m_ssh.process();
        if (process.state() != QProcess::Running) return;
        if (process.bytesToWrite() < kPiece && !m_isFed) {
            QByteArray piece = std::exchange(m_input, {});
            if (piece.isEmpty() && m_file.isOpen()) piece = m_file.read(kPiece);
            m_isFed = piece.isEmpty();
            m_isFed ? process.closeWriteChannel() : static_cast<void>(process.write(piece));
        }
        m_sentBytes += writtenBytes;
        if (const auto progressed = m_listener.progressed) progressed(m_sentBytes, m_totalBytes);
    }

    /// Returns false if the listener has destroyed this.
    bool readLines() {
        constexpr qint64 kLongestLine = 1 << 16;
        const QPointer<QObject> self(this);
        QProcess& process = m_ssh.process();
        while (process.canReadLine() || process.bytesAvailable() >= kLongestLine ||
               (process.state() == QProcess::NotRunning && process.bytesAvailable() > 0)) {
            const QString line = QString::fromUtf8(process.readLine(kLongestLine)).remove('\n');
            if (const auto printed = m_listener.printed; m_hasBegun && printed) printed(line);
            if (!self) return false;
            m_hasBegun = m_hasBegun || line == kScriptMark;
        }
        return true;
    }

    SshListener m_listener;
    QByteArray m_input;
    QFile m_file;
    std::int64_t m_sentBytes = 0;
    std::int64_t m_totalBytes = 0;
    bool m_isFed = false;
    bool m_hasBegun = false;
    SshProcess m_ssh;
};

bool isSecret(const SshQuestion& question) {
    return question.kind == SshQuestion::Kind::Password || question.kind == SshQuestion::Kind::Passphrase;
}

}  // namespace

void SshConnection::setTarget(SshTarget target) {
    m_target = std::move(target);
    m_secrets.clear();
    m_trustedKeys.clear();
}

std::unique_ptr<QObject> SshConnection::run(const SshScript& script, SshListener listener) {
    return std::make_unique<ScriptRun>(*this, script, std::move(listener));
}

void SshConnection::logOut() {
    m_secrets.clear();
    const QStringList shared = SshProcess::sharedLoginOf(m_target);
    if (shared.isEmpty() || !QFile::exists(shared.last())) return;
    QProcess::startDetached("ssh", QStringList{"-q", "-F", "none", "-O", "exit"} + shared + QStringList{"shared"});
}

std::optional<SshQuestion> SshConnection::question() const {
    return m_inquiries.empty() ? std::nullopt : std::optional(m_inquiries.front().question);
}

void SshConnection::ask(SshProcess& asker, const SshQuestion& question) {
    Inquiry inquiry{&asker, question};
    inquiry.question.isRetry = asker.hasAnswered(question);
    if (inquiry.question.isRetry) m_secrets.remove(question.prompt);
    if (answerFromMemory(inquiry)) return;
    if (!m_isAttended) {
        const char* code = question.isAboutHostKey() ? "ssh.needs_trust" : "ssh.needs_password";
        return asker.fail({code, {{"host", m_target.host().toStdString()}}});
    }
    m_inquiries.push_back(inquiry);
    if (m_inquiries.size() == 1) showNextQuestion();
}

bool SshConnection::answerFromMemory(const Inquiry& inquiry) {
    const SshQuestion& question = inquiry.question;
    const bool isKnown = question.isAboutHostKey() ? m_trustedKeys.value(question.subject) == question.fingerprint
                                                   : m_secrets.contains(question.prompt);
    if (isKnown) inquiry.asker->answer(question, m_secrets.value(question.prompt));
    return isKnown;
}

void SshConnection::answer(const QString& text) {
    if (m_inquiries.empty()) return;
    const auto [asker, question] = m_inquiries.front();
    m_inquiries.pop_front();
    if (isSecret(question)) m_secrets[question.prompt] = text;
    if (question.isAboutHostKey()) {
        m_trustedKeys[question.subject] = question.fingerprint;
        // It may be another machine now, which has no claim to the old one's password.
        m_secrets.clear();
    }
    asker->answer(question, text);
    showNextQuestion();
}

void SshConnection::decline() {
    for (const Inquiry& inquiry : std::exchange(m_inquiries, {}))
        inquiry.asker->fail({"ssh.declined", {{"host", m_target.host().toStdString()}}});
    showNextQuestion();
}

void SshConnection::withdrawQuestionsOf(const SshProcess& asker) {
    const bool wasShown = !m_inquiries.empty() && m_inquiries.front().asker == &asker;
    std::erase_if(m_inquiries, [&](const Inquiry& inquiry) { return inquiry.asker == &asker; });
    if (wasShown) showNextQuestion();
}

void SshConnection::showNextQuestion() {
    while (!m_inquiries.empty() && answerFromMemory(m_inquiries.front())) m_inquiries.pop_front();
    // Later, so that a dialog's own event loop never runs inside one of these calls.
    QMetaObject::invokeMethod(this, &SshConnection::questionChanged, Qt::QueuedConnection);
}

}  // namespace danlu
