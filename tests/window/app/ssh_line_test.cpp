#include <QDir>
#include <QTest>

#include "app/remote/ssh/ssh_target.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

class SshLineTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void pastedLinesAreRead_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("words");
        QTest::addColumn<QString>("notes");
        const QString key = QDir::home().filePath(".ssh/id_ed25519");
        QTest::newRow("AutoDL") << "ssh -p 12345 root@connect.westb.example" << "-p|12345|root@connect.westb.example"
                                << "";
        QTest::newRow("RunPod") << "ssh root@203.0.113.7 -p 22041 -i ~/.ssh/id_ed25519"
                                << "-p|22041|-i|" + key + "|root@203.0.113.7" << "";
        QTest::newRow("Vast") << "ssh -p 41022 root@203.0.113.7 -L 8080:localhost:8080" << "-p|41022|root@203.0.113.7"
                              << "forwarding";
        QTest::newRow("a tunnel") << "ssh -CNg -L 6006:127.0.0.1:6006 root@h -p42151" << "-C|-p|42151|root@h"
                                  << "forwarding";
        QTest::newRow("a prompt") << "  $ ssh studio  # the loud one\n" << "studio" << "";
        QTest::newRow("an alias alone") << "studio" << "studio" << "";
        QTest::newRow("without ssh") << "me@h -p 2" << "-p|2|me@h" << "";
        QTest::newRow("jumps") << "ssh -J me@a:2,b -o ProxyJump=c h" << "-J|me@a:2,b|-J|c|h" << "";
        QTest::newRow("an address") << "ssh ssh://me@[2001:db8::1]:22" << "ssh://me@[2001:db8::1]:22" << "";
        QTest::newRow("quotes") << "ssh -i \x22/k/it's 密钥\x22 -o 'IdentitiesOnly yes' \\\nh"
                                << "-i|/k/it's 密钥|-o|IdentitiesOnly=yes|h" << "";
        QTest::newRow("from a chat") << "ssh\u00A0\u2013p 22 -i \u201C/a b\u201D root\uFF20h" << "-p|22|-i|/a b|root@h"
                                     << "";
        QTest::newRow("no check of the key")
            << "ssh -o StrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null h" << "h" << "options";
        QTest::newRow("forwarding by option") << "ssh -A -o 'LocalForward 1 h:2' -D1080 h" << "h" << "forwarding";
        QTest::newRow("a command") << "ssh -t h tmux attach -t x" << "h" << "command";
    }

    void pastedLinesAreRead() {
        QFETCH(QString, line);
        const SshTarget target = SshTarget::parse(line);
        QTEST((target.options + QStringList{target.destination}).join('|'), "words");
        QString notes;
        for (const Message& note : target.notes) notes += QString::fromStdString(note.code).remove("ssh.left_out_");
        QTEST(notes, "notes");
        QVERIFY(SshTarget::parse(target.line()) == target);
    }

    void otherLinesAreRefusedWithTheReason_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("code");
        const auto add = [](const char* code, const QStringList& lines) {
            for (const QString& line : lines)
                QTest::newRow(qPrintable(line.simplified().left(50))) << line << "ssh.line_" + QString(code);
        };
        add("runs_command", {"ssh -o ProxyCommand='touch x' h", "ssh -oproxycommand=x h", "ssh h -o 'LocalCommand x'",
                             "ssh -o KnownHostsCommand=x h", "ssh -I lib.so h", "ssh -o PKCS11Provider=lib.so h",
                             "ssh -vo SecurityKeyProvider=lib.so h"});
        add("has_shell", {"ssh h; rm x", "ssh $(id)@h", "ssh h | sh", "ssh `id`"});
        add("bad_host", {"ssh '$(id)'", "ssh -J -oProxyCommand=x h", "ssh -J 'a;b' h", "ssh -l 'a b' h",
                         "ssh -o 'HostName=a`b`' h"});
        add("bad_port", {"ssh -p 0 h", "ssh -p x h", "ssh -o Port=70000 h"});
        add("invalid", {"ssh", " ", "sshpass -p secret ssh h", "scp a h:b", "ssh " + QString(5000, 'h')});
        add("several", {"ssh h\nsecret"});
        add("unclosed", {"ssh -i 'a h"});
        add("lacks_value", {"ssh h -p"});
        add("unknown_option", {"ssh --help h", "ssh -s h", QString("ssh -o '%1ProxyCommand%1 x' h").arg('"')});
        add("terminal_only", {"ssh abc-123@ssh.runpod.io -i key"});
    }

    void otherLinesAreRefusedWithTheReason() {
        QFETCH(QString, line);
        const Message message = refusal([&] { SshTarget::parse(line); });
        QTEST(QString::fromStdString(message.code), "code");
        QVERIFY(message.category() != MessageCategory::Unknown);
        QVERIFY(message.text(Language::English).find("secret") == std::string::npos);
    }
};

const Suite<SshLineTests> kSshLineSuite;

}  // namespace danlu::test

#include "ssh_line_test.moc"
