#include <QApplication>
#include <QComboBox>
#include <QTest>

#include "app/dataset/caption_tools.h"
#include "base/installation.h"
#include "dataset/cache_folders.h"
#include "dataset/media/video_writer.h"
#include "helpers/fixtures.h"
#include "support/suite.h"
#include "ui/dataset/caption_editor.h"
#include "ui/dataset/dataset_views.h"
#include "ui/media/video/item_player.h"

namespace danlu::test {

class DatasetBrowserTests : public QObject {
    Q_OBJECT

    /// At 24 fps, and lighter with each frame. `shade` tells clips apart.
    static void addClip(Scratch& folder, const std::string& name, const std::string& caption, int frames, int shade) {
        constexpr int kWidth = 104;
        constexpr int kHeight = 60;
        Frames clip{.count = frames, .height = kHeight, .width = kWidth, .fps = 24};
        for (int frame = 0; frame < frames; ++frame)
            clip.rgb_THWC.insert(clip.rgb_THWC.end(), kWidth * kHeight * 3, shade + 3 * frame);
        writeVideo(folder / (name + ".mp4"), clip);
        if (!caption.empty()) folder.write(name + ".txt", caption);
    }

    static void addThree(Scratch& folder) {
        addClip(folder, "a", "<b>a Cat</b>", 60, 0);
        addClip(folder, "b", "a dog", 12, 10);
        addClip(folder, "c", "", 30, 20);
    }

    static void settle(const DatasetModel& dataset) {
        if (!QTest::qWaitFor([&] { return dataset.isSettled(); }, kPatience))
            throw std::runtime_error("No end to the scan");
        QCoreApplication::processEvents();
    }

    static void settle(Session& session) { settle(session.workspace().dataset); }

    static void open(Session& session, const fs::path& path) {
        session.window().activateWindow();
        std::ignore = QTest::qWaitForWindowActive(&session.window());
        session.drop(path);
        settle(session);
    }

    static QString listed(const Session& session) {
        const auto* view = dynamic_cast<QAbstractItemView*>(session.visible("items") ? session.visible("items")
                                                                                     : session.visible("item-table"));
        QString names;
        for (int row = 0; view != nullptr && row < view->model()->rowCount(); ++row) {
            names += view->model()->index(row, 0).data().toString().front();
        }
        return names;
    }

    static void pick(const Session& session, const char* name, const QString& entry) {
        auto& box = session.find<QComboBox>(name);
        const int index = box.findText(entry);
        if (index < 0) throw std::runtime_error("No entry " + entry.toStdString());
        Q_EMIT box.activated(index);
    }

    static void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(QApplication::focusWidget(), key, modifiers);
    }

    static void write(const QString& text) { QTest::keyClicks(QApplication::focusWidget(), text); }

private Q_SLOTS:
    void aDroppedFolderShowsItsClipsAndProblemsAsPlainText() {
        Scratch folder;
        addThree(folder);
        folder.write("d.mp4", "not a clip");
        Session session;
        open(session, folder.path());
        QCOMPARE(session.text("dataset-summary"), "2 of 4 will train");
        QCOMPARE(session.find<QPlainTextEdit>("item-caption").toPlainText(), "<b>a Cat</b>");
        QTRY_COMPARE_WITH_TIMEOUT(session.workspace().dataset.thumbnails().of({.path = folder / "a.mp4"}).size(),
                                  QSize(104, 60), kPatience);
        session.clickRow("items", 3);
        QVERIFY(session.text("item-problems").contains("d.mp4"));
    }

    void anUncertainEncodingAndMissingCaptionsAreSettledInTheBrowser() {
        Scratch folder;
        addThree(folder);
        folder.write("a.txt", "\xac\xf5\xa6\xe2\xa8\x54\xa8\xae");  // From Python's Big5 codec.
        Session session;
        open(session, folder.path());
        QCOMPARE(session.text("dataset-summary"), "1 of 3 will train");
        QTRY_VERIFY_WITH_TIMEOUT(session.find<QComboBox>("encoding-choice").count() > 0, kPatience);
        pick(session, "encoding-choice", "Big5: 紅色汽車");
        settle(session);
        QCOMPARE(session.find<QPlainTextEdit>("item-caption").toPlainText(), "紅色汽車");
        Session::willType("ohwx");
        session.click("default-caption");
        settle(session);
        QCOMPARE(session.text("dataset-summary"), "3 of 3 will train");
        QVERIFY(!fs::exists(folder / "c.txt"));

        session.click("train-on-dataset");
        JobDraft& draft = session.workspace().draft;
        QCOMPARE(draft.form().entered("data.encoding"), "Big5");
        QCOMPARE(draft.form().entered("data.caption"), "ohwx");
        draft.form().chooseData(kStarter);
        QVERIFY(!draft.form().fixes("data.encoding"));
    }

    void theWizardShowsTheGoalsLengthAndWhatIsLeftOut() {
        Scratch folder;
        addThree(folder);
        Session session;
        JobDraft& draft = session.workspace().draft;
        draft.form().chooseGoal("subject");
        draft.form().chooseData(folder.path());
        settle(draft.dataset());
        const std::vector<Window>& windows = draft.dataset().items().at(0).usage.windows;
        QCOMPARE(windows.size(), 2);
        QCOMPARE(windows.front().bucket, (Bucket{17, 48, 96}));
        draft.form().chooseModel(kStarter);
        QTRY_VERIFY_WITH_TIMEOUT(draft.canStart() && draft.dataset().isSettled(), kPatience);
        session.window().showWizard(WizardStep::Review);
        QTRY_COMPARE(session.text("left-out"), "1 of 3 are left out (No caption: 1).");
    }

    void searchFiltersSortingAndChartsChooseTheRows() {
        Scratch folder;
        addThree(folder);
        Session session;
        open(session, folder.path());
        session.type("item-search", "CAT a.mp4");
        QCOMPARE(listed(session), "a");
        session.type("item-search", "giraffe");
        QCOMPARE(listed(session), "");
        session.type("item-search", "");
        pick(session, "item-filter", "No caption (1)");
        QCOMPARE(listed(session), "c");
        pick(session, "item-filter", "96 × 48 × 5 (1)");
        QCOMPARE(listed(session), "b");
        pick(session, "item-filter", "All items (3)");
        pick(session, "item-sort", "Sort: Duration");
        QCOMPARE(listed(session), "bca");
        session.click("view-table");
        session.click("reverse-order");
        QCOMPARE(listed(session), "acb");
        QCOMPARE(session.text("item-name"), "b.mp4");

        session.click("view-charts");
        QCOMPARE(session.text("bucket-chart"), "96 × 48 × 33: 1\n96 × 48 × 5: 1");
        QVERIFY(session.text("duration-chart").contains("Under 1 s: 1\n1 to 2 s: 0\n2 to 3 s: 1"));
        QWidget& chart = session.find("bucket-chart");
        // The bars have their places once the chart has been laid out and drawn.
        QCoreApplication::processEvents();
        QVERIFY(!chart.grab().isNull());
        QTest::mouseClick(&chart, Qt::LeftButton, {}, {chart.width() / 2, chart.height() / 4});
        QCOMPARE(listed(session), "a");
    }

    void captionsAreEditedFromTheKeyboardAndUndone() {
        Scratch folder;
        addThree(folder);
        Session session;
        open(session, folder.path());
        session.find("items").setFocus();
        press(Qt::Key_Return);
        write(" asleep");
        press(Qt::Key_Return);
        press(Qt::Key_PageDown);
        write("a bird");
        press(Qt::Key_PageUp);
        write(" never mind");
        press(Qt::Key_Escape);
        settle(session);
        QCOMPARE(readFile(folder / "a.txt"), "<b>a Cat</b> asleep");
        QCOMPARE(readFile(folder / "b.txt"), "a dog");
        QCOMPARE(readFile(folder / "c.txt"), "a bird");
        QCOMPARE(session.text("dataset-summary"), "3 of 3 will train");

        press(Qt::Key_Z, Qt::ControlModifier);
        press(Qt::Key_Z, Qt::ControlModifier);
        settle(session);
        QVERIFY(!fs::exists(folder / "c.txt"));
        session.clickRow("items", 0);
        QCOMPARE(session.find<QPlainTextEdit>("item-caption").toPlainText(), "<b>a Cat</b>");
        session.click("redo");
        settle(session);
        QCOMPARE(session.find<QPlainTextEdit>("item-caption").toPlainText(), "<b>a Cat</b> asleep");
    }

    void mendingCaptionsUnderAFilterSkipsNoneAndLosesNone() {
        Scratch folder;
        for (const int shade : {0, 1, 2}) addClip(folder, std::string(1, 'a' + shade), "", 5, 40 * shade);
        Session session;
        open(session, folder.path());
        pick(session, "item-filter", "No caption (3)");
        session.find("item-caption").setFocus();
        write("one");
        press(Qt::Key_Return);
        write("tw");
        settle(session);
        QCOMPARE(listed(session), "bc");
        QTest::keyClick(&session.find("item-caption"), Qt::Key_S, Qt::ControlModifier);
        settle(session);
        write("o");
        press(Qt::Key_Return);
        write("three");
        session.reopen();
        QCOMPARE(readFile(folder / "a.txt") + readFile(folder / "b.txt") + readFile(folder / "c.txt"), "onetwothree");
    }

    void aRefusedEditKeepsWhatWasTyped() {
        Scratch folder;
        addThree(folder);
        Session session;
        open(session, folder.path());
        session.type("item-caption", "mine");
        folder.write("a.txt", "theirs");
        QTest::keyClick(&session.find("item-caption"), Qt::Key_S, Qt::ControlModifier);
        settle(session);
        QCOMPARE(readFile(folder / "a.txt"), "theirs");
        QVERIFY(session.text("edit-error").endsWith("mine"));
        QCOMPARE(session.find<QPlainTextEdit>("item-caption").toPlainText(), "theirs");
    }

    void replacingAndTriggerWordsReachTheSelectionOnly() {
        Scratch folder;
        addThree(folder);
        const std::string before = "video;prompt\r\na.mp4;a Cat\r\nb.mp4;sks cat\r\nc.mp4;cat\r\n";
        const fs::path list = folder.write("metadata.csv", before);
        Session session;
        open(session, folder.path());
        session.find("items").setFocus();
        press(Qt::Key_Right, Qt::ShiftModifier);
        press(Qt::Key_H, Qt::ControlModifier);
        write("cat");
        session.type("replace-text", "dog; old");
        QCOMPARE(session.text("replace"), "Replace in 2");
        session.click("match-case");
        QCOMPARE(session.text("replace"), "Replace in 1");
        session.click("replace");
        session.click("select-all");
        session.type("trigger-word", "sks");
        session.click("add-trigger");
        settle(session);
        QCOMPARE(readFile(list), "video;prompt\r\na.mp4;sks, a Cat\r\nb.mp4;\"sks dog; old\"\r\nc.mp4;sks, cat\r\n");
        QVERIFY(!session.offers("add-trigger"));
        session.click("undo");
        session.click("undo");
        settle(session);
        QCOMPARE(readFile(list), before);
    }

    void aTriggerWordIsAddedOnce() {
        QCOMPARE(addingTrigger(" sks ")("two masks"), "sks, two masks");
        QCOMPARE(addingTrigger("sks")("一只sks猫"), "一只sks猫");
        QCOMPARE(addingTrigger("[v]")("v"), "[v], v");
        QCOMPARE(addingTrigger("sks")(""), "sks");
    }

    void excludingHoldingOutAndTrimmingReachTheEngine() {
        Scratch folder;
        addThree(folder);
        const std::string original = readFile(folder / "a.mp4");
        Session session;
        open(session, folder.path());
        QCOMPARE(session.text("item-usage"), "Trains as 96 × 48 · 33 frames (40 usable at 16 fps)");
        session.type("trim-start", "1");
        QTest::keyClick(&session.find("trim-start"), Qt::Key_Return);
        // From the handle at the end of 2.5 s to four fifths of the way.
        QWidget& timeline = session.find("timeline");
        const QPoint to(6 + (timeline.width() - 12) * 4 / 5, 10);
        QTest::mousePress(&timeline, Qt::LeftButton, {}, {timeline.width() - 3, 10});
        QTest::mouseMove(&timeline, to);
        QTest::mouseRelease(&timeline, Qt::LeftButton, {}, to);
        settle(session);
        QCOMPARE(session.text("item-usage"), "Trains as 96 × 48 · 13 frames (16 usable at 16 fps)");

        session.find("items").setFocus();
        for (const Qt::Key key : {Qt::Key_Right, Qt::Key_V, Qt::Key_Right, Qt::Key_X}) press(key);
        settle(session);
        QCOMPARE(session.text("dataset-summary"), "1 of 3 will train, and 1 held out");
        QCOMPARE(session.text("exclude"), "Include");
        const std::vector<DatasetItem> items = scanDataset(folder.path()).items;
        QCOMPARE(items.at(0).marks.fromSeconds, 1.0);
        QVERIFY(items.at(1).marks.heldOut && items.at(2).marks.excluded);
        QCOMPARE(readFile(folder / "a.mp4"), original);
    }

    void withAModelThePlayerShowsItsFramesAndTheReportIsTheCommandLines() {
        Scratch folder;
        addThree(folder);
        folder.write("b.txt", QString("red ").repeated(600).toStdString());
        Session session;
        session.workspace().draft.form().chooseModel("starter");
        session.workspace().draft.form().enter("data.trim_start", "0.25");
        open(session, folder.path());
        const DatasetModel& dataset = session.workspace().dataset;
        QTRY_VERIFY_WITH_TIMEOUT(dataset.isSettled() && dataset.items().front().usage.caption, kPatience);

        EngineQuery engine;
        Json report;
        engine.ask<Json>(session.workspace().host,
                         {"dataset", {folder.path().c_str(), "--model", "starter", "--set", "data.trim_start=0.25"}},
                         [&](const EngineAnswer<Json>& answer) { report = answer.report.value_or(Json::object()); });
        QTRY_VERIFY_WITH_TIMEOUT(!report.is_null(), kPatience);
        QCOMPARE(datasetReport({.items = dataset.items()})["items"].dump(), report["items"].dump());

        auto& player = session.find<ItemPlayer>("item-player");
        QCOMPARE(dataset.items().front().usage.windows.front().startSeconds, 0.25);
        const Bucket bucket = dataset.items().front().usage.windows.front().bucket;
        player.seek(0);
        // The last step leads into the second window.
        for (int index = 0; index <= bucket.frames; ++index) {
            const double start = dataset.items().front().usage.windows.at(index / bucket.frames).startSeconds;
            const Frames trained = decodeFrames(folder / "a.mp4", bucket, 16, start);
            const std::size_t offset = index % trained.count * trained.rgb_THWC.size() / trained.count;
            const QImage wanted(&trained.rgb_THWC.at(offset), bucket.width, bucket.height, QImage::Format_RGB888);
            QTRY_VERIFY_WITH_TIMEOUT(player.frame().convertToFormat(wanted.format()) == wanted, kPatience);
            QTest::keyClick(&player, Qt::Key_Right);
        }
        session.click("show-original");
        QTRY_COMPARE_WITH_TIMEOUT(player.frame().size(), QSize(104, 60), kPatience);

        session.type("item-caption", "red red");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("token-count"), "3 of 512 tokens", kPatience);
        session.clickRow("items", 1);
        QCOMPARE(session.text("token-count"), "601 of 512 tokens: the end is cut off");
    }

    void aRescanKeepsThePlaceAmongNewFiles() {
        Scratch folder;
        addThree(folder);
        Session session;
        open(session, folder.path());
        session.clickRow("items", 1);
        fs::remove(folder / "a.mp4");
        session.click("rescan");
        settle(session);
        QCOMPARE(listed(session), "bc");
        QCOMPARE(session.text("item-name"), "b.mp4");
    }

    void onlyTheLastDatasetOpenedIsShown() {
        Scratch folder;
        addThree(folder);
        Session session;
        session.drop(folder.path());
        open(session, folder / "absent");
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().dataset.isReadingFiles(), kPatience);
        QCoreApplication::processEvents();
        QVERIFY(session.text("dataset-error").contains("absent"));
        QVERIFY(session.workspace().dataset.items().empty());
    }

    void theCacheShowsItsSizeAndIsCleared() {
        Scratch home;
        const ScopedVariable cache("XDG_CACHE_HOME", home.path().c_str());
        home.write("danlu/encoded/media-0123456789abcdef0123456789abcdef.safetensors", std::string(3 << 20, 'x'));
        Session session;
        session.drop(home / "absent");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("cache-size"), "Cache: 3.0 MB", kPatience);
        session.click("clear-cache");
        session.click("confirm-clear");
        QTRY_VERIFY_WITH_TIMEOUT(session.text("cache-size") != "Cache: 3.0 MB", kPatience);
        QCOMPARE(cacheBytes(), 0);
    }
};

const Suite<DatasetBrowserTests> kDatasetBrowserSuite;

}  // namespace danlu::test

#include "dataset_browser_test.moc"
