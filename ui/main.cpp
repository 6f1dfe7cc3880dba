#include <QApplication>
#include <QCommandLineParser>
#include <QThreadPool>

#include "app/format.h"
#include "app/history/queue_keeper.h"
#include "app/host/launch.h"
#include "app/preferences/language.h"
#include "app/remote/ssh/askpass.h"
#include "base/installation.h"
#include "ui/shell/main_window.h"
#include "ui/shell/runtime_dialog.h"
#include "ui/theme/theme.h"

namespace danlu {
namespace {

bool provideRuntime() {
    RuntimeInstaller installer(programFolder() / "danlu-runtime");
    if (!installer.isNeeded()) return true;
    applyTheme(Preferences().appearance());
    return RuntimeDialog(installer).exec() == QDialog::Accepted;
}

int runWindow() {
    installLanguage(Preferences().language());
    QCommandLineParser parser;
    parser.setApplicationDescription(Tr::tr("Finetune video, image, voice and text models on your own GPUs."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({"queue", Tr::tr("Work through the queue without a window.")});
    parser.addPositionalArgument("folder", Tr::tr("A job or a dataset to open."), "[folder]");
    parser.process(*QCoreApplication::instance());
    if (!provideRuntime()) return 1;

    Workspace workspace;
    MainWindow window(workspace);
    if (!parser.positionalArguments().isEmpty())
        window.openPath(fs::absolute(toPath(parser.positionalArguments().first())));

    QObject::connect(&workspace.queue, &JobQueue::submitted, &window, launchQueueKeeper);
    announceFailures(workspace.history, workspace.queue, workspace.shutdowns);
    if (workspace.queue.hasWork() || workspace.shutdowns.hasWork()) launchQueueKeeper();
    window.show();
    return QApplication::exec();
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    if (argc == 2 && danlu::isCalledAsAskpass()) return danlu::askThroughWindow(argv[1]);
    if (argc == 2 && std::string_view(argv[1]) == "--queue") {
        const QCoreApplication application(argc, argv);
        return danlu::keepQueue();
    }
    const QApplication application(argc, argv);
    QApplication::setApplicationName("danlu");
    QApplication::setApplicationVersion(QString::fromStdString(danlu::programVersion()));
    QApplication::setDesktopFileName("danlu");
    const int exitCode = danlu::runWindow();
    QThreadPool::globalInstance()->waitForDone();
    return exitCode;
}
