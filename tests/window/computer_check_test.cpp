#include <QAbstractButton>
#include <QLabel>
#include <QTest>

#include "base/installation.h"
#include "helpers/fixtures.h"
#include "helpers/ssh_server.h"
#include "support/suite.h"
#include "ui/start/check_dialog.h"

namespace danlu::test {

class ComputerCheckTests : public QObject {
    Q_OBJECT

    static Json reportWith(bool linkWorks) {
        Json link{{"kind", "link"}, {"name", "nccl/stage-3"}, {"passed", linkWorks}};
        if (!linkWorks) link["error"] = Message{"selftest.crashed"};
        return {{"total", 2},
                {"machine", {{"gpus", Json::array({{{"name", "RTX 4090"}}})}}},
                {"checks", {{{"kind", "model"}, {"name", "wan"}, {"passed", true}}, link}}};
    }

    static QString verdictOf(const CheckDialog& dialog) {
        return dialog.findChild<QWidget*>("check-verdict")->accessibleName();
    }

private Q_SLOTS:
    void theResultIsToldInWordsAndRemembered() {
        Session session;
        const ScriptedEngine engine(R"(while [ ! -e "$here/report" ]; do sleep 0.05; done; cp "$here/report" "$4")");
        const Machine machine{.gpus = {{.name = "RTX 4090"}}};
        QVERIFY(!CheckReport::read().covers(machine));
        CheckDialog dialog(session.workspace().host);
        dialog.show();
        dialog.findChild<QAbstractButton*>("start-check")->click();
        QCOMPARE(DeviceReservation::all(), std::vector<std::string>{"auto"});
        writeFileAtomically(engine.file("report"), reportWith(false).dump());
        QTRY_VERIFY_WITH_TIMEOUT(DeviceReservation::all().empty(), kPatience);
        QVERIFY(verdictOf(dialog).startsWith("Some checks failed"));
        QVERIFY(dialog.findChild<QLabel*>("check-failures")->text().startsWith("nccl/stage-3 · The engine crashed"));

        writeFileAtomically(engine.file("report"), reportWith(true).dump());
        dialog.findChild<QAbstractButton*>("start-check")->click();
        QTRY_VERIFY_WITH_TIMEOUT(verdictOf(dialog).contains("all 2 checks passed"), kPatience);
        QVERIFY(verdictOf(CheckDialog(session.workspace().host)).contains("all 2 checks passed"));
        QVERIFY(CheckReport::read().covers(machine));
        QVERIFY(!CheckReport::read().covers({.gpus = {{.name = "RTX 5090"}}}));
    }

    void aRefusalIsShown() {
        Session session;
        const ScriptedEngine engine("cat \"$here/answer\"; exit 2");
        writeFileAtomically(engine.file("answer"), toLine({{"error", Message{"selftest.gpu_busy", {{"index", 1}}}}}));
        const CheckDialog dialog(session.workspace().host);
        dialog.findChild<QAbstractButton*>("start-check")->click();
        QTRY_VERIFY_WITH_TIMEOUT(verdictOf(dialog).startsWith("A job is running on GPU 1"), kPatience);
    }

    void anotherMachinesReportIsKeptApartFromThisComputers() {
        SshServer server;
        // The server runs the danlu-cli beside itself.
        fs::copy_file(programFolder() / "danlu-cli", server.home() / ".danlu/engine/bin/server");
        server.replaceEngine(R"sh([ $1 = serve ] && exec "$(dirname "$0")/server" serve; cat "$HOME/report")sh");
        writeFileAtomically(server.home() / "report", reportWith(true).dump());
        Session session;
        ListedMachine& machine = session.workspace().machines.save({server.machine()});
        const CheckDialog dialog(machine, nullptr);
        dialog.findChild<QAbstractButton*>("start-check")->click();
        QVERIFY(DeviceReservation::all().empty() && DeviceReservation::all(machine.id()).size() == 1);
        QTRY_VERIFY_WITH_TIMEOUT(DeviceReservation::all(machine.id()).empty(), kPatience);
        QVERIFY2(verdictOf(dialog).contains("all 2 checks passed"), qPrintable(verdictOf(dialog)));
        QVERIFY(verdictOf(CheckDialog(machine, nullptr)).startsWith("That machine trains correctly"));
        QVERIFY(verdictOf(CheckDialog(session.workspace().host)).isEmpty());
    }

    void itIsOfferedOnlyWithAGpu() {
        const Session session;
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("hardware-notice") || session.visible("check-offer"), kPatience);
        QCOMPARE(session.visible("check-offer") != nullptr, !detectMachine().gpus.empty());
        QCOMPARE(session.offers("check-computer"), !detectMachine().gpus.empty());
    }
};

const Suite<ComputerCheckTests> kComputerCheckSuite;

}  // namespace danlu::test

#include "computer_check_test.moc"
