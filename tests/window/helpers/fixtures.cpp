#include "helpers/fixtures.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QAction>
#include <QApplication>
#include <QFileDialog>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QTest>
#include <fstream>

#include "app/format.h"
#include "dataset/media/video_writer.h"

namespace danlu::test {
namespace {

template <class Dialog>
void answerNext(const std::function<void(Dialog&)>& fill) {
    auto* watch = new QTimer(QApplication::instance());
    QObject::connect(watch, &QTimer::timeout, watch, [watch, fill] {
        auto* dialog = qobject_cast<Dialog*>(QApplication::activeModalWidget());
        if (dialog == nullptr) return;
        watch->stop();
        watch->deleteLater();
        fill(*dialog);
        static_cast<QDialog*>(dialog)->accept();
    });
    watch->start(20);
}

}  // namespace

WrittenJob::WrittenJob(const fs::path& root, int totalSteps) : m_folder(root), m_totalSteps(totalSteps) {
    makeFolder(m_folder.previews());
    writeFileAtomically(m_folder.jobFile(), "[model]\npath = 'starter'\n[train]\nmethod = 'lora'\n");
}

void WrittenJob::write(const std::string& event, Json fields) {
    fields.update({{"event", event}, {"time", eventTime()}});
    std::ofstream(m_folder.events(), std::ios::app) << toLine(fields) << '\n';
}

void WrittenJob::start(int fromStep) {
    m_lock.emplace(m_folder);
    write("started", {{"version", kJobFolderVersion}, {"from_step", fromStep}, {"steps", m_totalSteps}});
}

void WrittenJob::step(int step, const Json& loss) {
    write("step", {{"step", step},
                   {"steps", m_totalSteps},
                   {"loss", loss},
                   {"seconds", 0.5},
                   {"communication_seconds", 0.1},
                   {"data_seconds", 0.025},
                   {"peak_bytes", {3 << 20, 5 << 20}}});
}

void WrittenJob::preview(int step, int promptIndex, std::uint8_t level) {
    const Frames frames{
        .count = 5, .height = 32, .width = 32, .fps = 16, .rgb_THWC = std::vector(5 * 32 * 32 * 3, level)};
    const std::string path = "previews/" + std::to_string(step) + "-" + std::to_string(promptIndex) + ".mp4";
    writeVideo(m_folder.root() / path, frames);
    write("preview", {{"step", step},
                      {"path", path},
                      {"prompt", "prompt " + std::to_string(promptIndex)},
                      {"index", promptIndex},
                      {"width", frames.width},
                      {"height", frames.height},
                      {"frames", frames.count},
                      {"fps", frames.fps}});
}

ScriptedEngine::ScriptedEngine(const std::string& script) : m_variable("DANLU_CLI", file("engine").c_str()) {
    m_folder.write("engine", "#!/bin/sh\nhere=$(dirname \"$0\")\n" + script);
    fs::permissions(file("engine"), fs::perms::owner_all);
}

Session::Session(SoundDevice::Opener openSound)
    : m_openSound(std::move(openSound)),
      m_data("XDG_DATA_HOME", (m_home / "data").c_str()),
      m_config("XDG_CONFIG_HOME", (m_home / "config").c_str()),
      m_runtime("XDG_RUNTIME_DIR", m_home.path().c_str()) {
    Preferences().setLanguage(Language::English);
    reopen();
}

void Session::close() {
    m_window.reset();
    m_workspace.reset();
}

void Session::reopen() {
    close();
    m_workspace = std::make_unique<Workspace>(m_openSound);
    m_window = std::make_unique<MainWindow>(*m_workspace);
    m_window->show();
    if (!QTest::qWaitForWindowExposed(m_window.get())) throw std::runtime_error("The window did not open");
}

QWidget* Session::visible(const char* name) const {
    for (QWidget* widget : m_window->findChildren<QWidget*>(name)) {
        if (widget->isVisible()) return widget;
    }
    return nullptr;
}

QString Session::text(const char* name) const {
    const QWidget* widget = visible(name);
    if (widget == nullptr) return {};
    return widget->property("text").isValid() ? widget->property("text").toString() : widget->accessibleName();
}

QString Session::reply(const char* name) const {
    const auto* pane = visible(name) ? visible(name)->findChild<QPlainTextEdit*>() : nullptr;
    return pane ? pane->toPlainText() : QString();
}

bool Session::offers(const char* name) const {
    return visible(name) != nullptr && visible(name)->isEnabled();
}

QString Session::failureBefore(const std::function<bool()>& reached) const {
    const bool ended = QTest::qWaitFor([&] { return reached() || visible("show-log"); }, kPatience);
    if (!ended) return "Timed out at: " + text("job-phase");
    return visible("show-log") ? text("job-outcome") : QString();
}

void Session::click(const char* name) const {
    if (!QTest::qWaitFor([&] { return offers(name); }, kPatience))
        throw std::runtime_error(std::string("Cannot click ") + name);
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    // Near the left edge, since a check box does not react in the empty room after its words.
    auto& button = find<QAbstractButton>(name);
    QTest::mouseClick(&button, Qt::LeftButton, {}, {10, button.height() / 2});
}

void Session::choose(const char* menu, const QString& entry) const {
    for (QAction* action : find(menu).findChildren<QAction*>()) {
        if (action->text() == entry) return action->trigger();
    }
    throw std::runtime_error("The menu has no " + entry.toStdString());
}

void Session::willPick(const fs::path& folder) {
    answerNext<QFileDialog>([folder](QFileDialog& dialog) { dialog.setDirectory(toQString(folder)); });
}

void Session::willSaveAs(const fs::path& file) {
    answerNext<QFileDialog>(
        [file](QFileDialog& dialog) { dialog.findChild<QLineEdit*>("fileNameEdit")->setText(toQString(file)); });
}

void Session::willType(const QString& text) {
    answerNext<QInputDialog>([text](QInputDialog& dialog) { dialog.setTextValue(text); });
}

void Session::clickRow(const char* view, int row) const {
    QCoreApplication::processEvents();
    const auto& list = find<QAbstractItemView>(view);
    QTest::mouseClick(list.viewport(), Qt::LeftButton, {}, list.visualRect(list.model()->index(row, 0)).center());
}

void Session::type(const char* name, const QString& text) const {
    QTest::keyClick(&find(name), Qt::Key_A, Qt::ControlModifier);
    QTest::keyClick(&find(name), Qt::Key_Delete);
    QTest::keyClicks(&find(name), text);
}

void Session::drop(const fs::path& path) {
    QMimeData files;
    files.setUrls({QUrl::fromLocalFile(toQString(path))});
    QDragEnterEvent enter({400, 300}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QDropEvent release({400, 300}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QCoreApplication::sendEvent(m_window.get(), &enter);
    QCoreApplication::sendEvent(m_window.get(), &release);
}

}  // namespace danlu::test
