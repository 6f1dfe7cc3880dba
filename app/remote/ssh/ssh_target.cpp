#include "app/remote/ssh/ssh_target.h"

#include <QDir>
#include <QRegularExpression>
#include <algorithm>

#include "base/error.h"

namespace danlu {
namespace {

constexpr qsizetype kLongestSshLine = 4096;

[[noreturn]] void refuseSshLine(const char* code, const QString& word = {}) {
    throw InputError(code, {{"word", word.toStdString()}});
}

/// Takes the word at `at`, with its quotes removed as a shell would remove them.
QString takeSshWord(const QString& line, qsizetype& at) {
    QString word;
    QChar quote;
    for (; at < line.size() && (!quote.isNull() || !line[at].isSpace()); ++at) {
        const QChar letter = line[at];
        if (letter == quote) {
            quote = {};
        } else if (quote.isNull() && (letter == '\'' || letter == '"')) {
            quote = letter;
        } else if (letter == '\\' && at + 1 < line.size() &&
                   (quote.isNull() || (quote == '"' && line[at + 1] == '"'))) {
            word += line[++at];
        } else if (quote.isNull() && QString(";|&<>`(").contains(letter)) {
            refuseSshLine("ssh.line_has_shell", letter);
        } else {
            word += letter;
        }
    }
    if (!quote.isNull()) refuseSshLine("ssh.line_unclosed");
    return word;
}

QStringList sshWordsOf(QString line) {
    if (line.size() > kLongestSshLine) refuseSshLine("ssh.line_invalid");
    // Web pages and chat programs change these.
    line.replace(QRegularExpression("[\u201C\u201D]"), "\"").replace(QRegularExpression("[\u2018\u2019]"), "'");
    line.replace(QRegularExpression("(?<=[\\s\u00A0\u3000])[\u2013\u2014\u2212\uFF0D]"), "-")
        .replace(QChar(0xFF20), '@');
    line.remove(QRegularExpression("[\u200B\uFEFF]")).replace(QRegularExpression(R"(\\\r?\n)"), " ");
    line = line.trimmed().remove(QRegularExpression(R"(^[$#%>]\s*)"));
    // The next line may be the password, which providers show beside the command.
    if (line.contains('\n')) refuseSshLine("ssh.line_several");
    QStringList words;
    for (qsizetype at = 0; at < line.size() && line[at] != '#'; ++at) {
        if (!line[at].isSpace()) words << takeSshWord(line, at);
    }
    return words;
}

/// ssh hands these to a shell when it jumps, or when the user's config has a ProxyCommand.
void requirePlainHost(const QString& text) {
    static const QRegularExpression kHost(R"(\A(ssh://)?(\w[\w.+@-]*@)?[\w\[:][\w.:\[\]-]*\z)",
                                          QRegularExpression::UseUnicodePropertiesOption);
    if (!kHost.match(text).hasMatch()) refuseSshLine("ssh.line_bad_host", text);
}

class SshLineReader {
public:
    explicit SshLineReader(QStringList words) : m_words(std::move(words)) {}

    SshTarget read() {
        while (!m_words.isEmpty()) {
            const QString word = m_words.takeFirst();
            if (word == "--") continue;
            if (word.startsWith('-')) {
                readFlags(word);
            } else if (m_target.destination.isEmpty()) {
                requirePlainHost(m_target.destination = word);
            } else {
                // The words are not repeated, since a password may be among them.
                m_target.notes.push_back({"ssh.left_out_command"});
                break;
            }
        }
        if (m_target.destination.isEmpty()) refuseSshLine("ssh.line_invalid");
        if (m_target.host() == "ssh.runpod.io") refuseSshLine("ssh.line_terminal_only", m_target.host());
        if (!m_forwardings.empty()) m_target.notes.push_back({"ssh.left_out_forwarding", {{"words", m_forwardings}}});
        if (!m_others.empty()) m_target.notes.push_back({"ssh.left_out_options", {{"words", m_others}}});
        return m_target;
    }

private:
    void readFlags(const QString& word) {
        for (qsizetype at = 1; at < word.size(); ++at) {
            const QString flag = QString('-') + word[at];
            if (QString("BbcDEeFIiJLlmOopQRSWw").contains(word[at])) {
                if (at + 1 == word.size() && m_words.isEmpty()) refuseSshLine("ssh.line_lacks_value", flag);
                return readOption(flag, at + 1 < word.size() ? word.mid(at + 1) : m_words.takeFirst());
            }
            if (QString("46C").contains(word[at])) {
                m_target.options << flag;
            } else if (QString("AgXY").contains(word[at])) {
                m_forwardings.push_back(flag.toStdString());
            } else if (!QString("afKkMNnqTtvxy").contains(word[at])) {
                refuseSshLine("ssh.line_unknown_option", word);
            }
        }
    }

    void readOption(const QString& flag, QString value) {
        if (flag == "-o") return readSetting(value);
        if (flag == "-I") refuseSshLine("ssh.line_runs_command", flag);
        if (QString("DLRw").contains(flag[1])) return m_forwardings.push_back((flag + ' ' + value).toStdString());
        if (QString("EeOQSW").contains(flag[1])) return m_others.push_back(flag.toStdString());
        if (flag == "-p" && (value.toInt() < 1 || value.toInt() > 65535)) refuseSshLine("ssh.line_bad_port", value);
        if (flag == "-J" || flag == "-l") std::ranges::for_each(value.split(','), requirePlainHost);
        if (flag == "-i" || flag == "-F") {
            // The window may be started in any folder, and a terminal opens in the home folder.
            value = QDir::home().absoluteFilePath(value.remove(QRegularExpression(R"(^(~|\$HOME|\$\{HOME\})/)")));
        }
        m_target.options << flag << value;
    }

    void readSetting(const QString& setting) {
        static const QRegularExpression kSetting(R"(\A\s*([A-Za-z0-9]+)\s*[=\s]\s*(\S.*)\z)");
        static const QMap<QString, QString> kFlags{
            {"port", "-p"}, {"user", "-l"}, {"proxyjump", "-J"}, {"identityfile", "-i"}};
        static const QRegularExpression kRunsCommand("command$|provider$|^(xauthlocation|include|match)$");
        static const QStringList kKept =
            QString(
                "addressfamily certificatefile ciphers compression hostkeyalgorithms hostkeyalias hostname "
                "identitiesonly identityagent ipqos kexalgorithms macs passwordauthentication preferredauthentications "
                "pubkeyacceptedalgorithms pubkeyacceptedkeytypes pubkeyauthentication")
                .split(' ');
        const QRegularExpressionMatch parts = kSetting.match(setting);
        if (!parts.hasMatch()) refuseSshLine("ssh.line_unknown_option", "-o " + setting);
        const QString name = parts.captured(1);
        const QString key = name.toLower();
        const QString value = parts.captured(2);
        if (kFlags.contains(key)) return readOption(kFlags[key], value);
        if (key != "remotecommand" && key.contains(kRunsCommand)) refuseSshLine("ssh.line_runs_command", name);
        if (key == "hostname" || key == "hostkeyalias") requirePlainHost(value);
        if (kKept.contains(key)) {
            m_target.options << "-o" << name + '=' + value;
        } else {
            // Among them are those that switch off the check of the host's key.
            (key.contains("forward") ? m_forwardings : m_others).push_back(name.toStdString());
        }
    }

    QStringList m_words;
    SshTarget m_target;
    std::vector<std::string> m_forwardings;
    std::vector<std::string> m_others;
};

}  // namespace

SshTarget SshTarget::parse(const QString& line) {
    QStringList words = sshWordsOf(line);
    const QString program = words.value(0).section('/', -1);
    if (program == "ssh" || program == "ssh.exe") {
        words.removeFirst();
    } else if (words.size() > 1 && !program.contains('@') && !program.startsWith('-')) {
        refuseSshLine("ssh.line_invalid");
    }
    return SshLineReader(words).read();
}

QString SshTarget::line() const {
    static const QRegularExpression kPlain(R"(\A[\w@%+=:,./-]+\z)");
    QStringList words = QStringList{"ssh"} + options + QStringList{destination};
    for (QString& word : words) {
        if (!kPlain.match(word).hasMatch()) word = "'" + word.replace("'", R"('\'')") + "'";
    }
    return words.join(' ');
}

}  // namespace danlu
