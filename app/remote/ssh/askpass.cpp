#include "app/remote/ssh/askpass.h"

#include <QLocalSocket>
#include <QRegularExpression>
#include <iostream>

namespace danlu {

bool isCalledAsAskpass() {
    return qEnvironmentVariableIsSet(kAskpassSocketVariable);
}

int askThroughWindow(const char* prompt) {
    // This only tells the user to touch a security key, which blinks anyway.
    if (qgetenv("SSH_ASKPASS_PROMPT") == "none") return 0;
    QLocalSocket window;
    window.connectToServer(qEnvironmentVariable(kAskpassSocketVariable));
    if (!window.waitForConnected()) return 1;
    window.write(QByteArray(prompt).toBase64() + '\n');
    window.waitForBytesWritten();
    while (!window.canReadLine()) {
        if (!window.waitForReadyRead(-1)) return 1;
    }
    std::cout << window.readLine().toStdString();
    return 0;
}

SshQuestion questionFromPrompt(const QString& prompt) {
    using enum SshQuestion::Kind;
    // A server's own prompts begin with "(user@host) ", so they cannot pass for one of the first two.
    static const QRegularExpression kHostKey(
        R"(\AThe authenticity of host '(\S+?)[ '].*?\n(\S+) key fingerprint is:? (\w+:[\w+/=:]+))",
        QRegularExpression::DotMatchesEverythingOption);
    static const QRegularExpression kPassphrase(R"(\AEnter passphrase for (?:key )?'?(.*?)'?: *\z)");
    static const QRegularExpression kPassword(R"(\A(?|(\S+)'s password|\((\S+)\) [Pp]assword(?: for \S+)?): *\z)");
    constexpr int kLongestPrompt = 1000;
    SshQuestion question{.prompt = prompt.left(kLongestPrompt).trimmed()};
    if (const QRegularExpressionMatch key = kHostKey.match(prompt); key.hasMatch()) {
        question.kind = NewHostKey;
        question.subject = key.captured(1);
        question.keyType = key.captured(2);
        question.fingerprint = key.captured(3);
    }
    for (const auto& [kind, pattern] : {std::pair(Passphrase, &kPassphrase), std::pair(Password, &kPassword)}) {
        if (const QRegularExpressionMatch match = pattern->match(prompt); match.hasMatch()) {
            question.kind = kind;
            question.subject = match.captured(1);
        }
    }
    return question;
}

}  // namespace danlu
