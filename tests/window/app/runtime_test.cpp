#include <QAbstractButton>
#include <QTest>

#include "helpers/fixtures.h"
#include "support/suite.h"
#include "ui/shell/runtime_dialog.h"

namespace danlu::test {

class RuntimeTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFailedInstallationSaysWhyAndCanBeTriedAgain() {
        const ScriptedEngine script(
            "if [ \"$1\" = --installed ]; then test -e \"$here/installed\"; exit; fi\n"
            "if [ ! -e \"$here/online\" ]; then echo '==> No network.' >&2; exit 1; fi\n"
            "touch \"$here/installed\"");
        QVERIFY(!RuntimeInstaller(script.file("absent")).isNeeded());
        RuntimeInstaller installer(script.file("engine"));
        QVERIFY(installer.isNeeded());
        RuntimeDialog dialog(installer);
        dialog.show();
        dialog.findChild<QAbstractButton*>("install")->click();
        QTRY_COMPARE_WITH_TIMEOUT(dialog.findChild<QWidget*>("runtime-problem")->accessibleName(), "No network.",
                                  kPatience);
        writeFileAtomically(script.file("online"), "");
        dialog.findChild<QAbstractButton*>("install")->click();
        QTRY_COMPARE_WITH_TIMEOUT(dialog.result(), QDialog::Accepted, kPatience);
    }
};

const Suite<RuntimeTests> kRuntimeSuite;

}  // namespace danlu::test

#include "runtime_test.moc"
