#include <QProcess>
#include <QTest>

#include "base/installation.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class LibraryPathTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// People run it inside datasets and models that they have downloaded.
    static void noLibraryComesFromTheCurrentFolder() {
        Scratch scratch;
        for (const char* name : {"libm.so.6", "libc.so.6", "libxxhash.so.0"}) scratch.write(name, "not a library");
        QProcess process;
        process.setWorkingDirectory(QString::fromStdString(scratch.path()));
        process.start(QString::fromStdString(programFolder() / "danlu-cli"), {"--version"});
        process.waitForFinished(-1);
        QCOMPARE(process.readAllStandardOutput().trimmed().toStdString(), programVersion());
    }
};

const Suite<LibraryPathTests> kLibraryPathSuite;

}  // namespace danlu::test

#include "library_path_test.moc"
