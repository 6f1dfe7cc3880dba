#include <QCheckBox>
#include <QComboBox>
#include <QMenu>
#include <QProcess>
#include <QSpinBox>
#include <QTcpServer>
#include <QTcpSocket>
#include <QTest>
#include <algorithm>

#include "app/format.h"
#include "dataset/item_name.h"
#include "helpers/fixtures.h"
#include "helpers/photographs.h"
#include "support/source_folder.h"
#include "support/speech.h"
#include "support/suite.h"
#include "ui/dataset/timeline/timeline.h"
#include "ui/media/video/item_player.h"

namespace danlu::test {

/// Answers every request on 127.0.0.1 with one caption, unless it is told to keep silent.
class CaptionService : public QTcpServer {
public:
    CaptionService() {
        if (!listen(QHostAddress::LocalHost)) throw std::runtime_error("No port is free");
        connect(this, &QTcpServer::newConnection, this, [this] {
            QTcpSocket* client = nextPendingConnection();
            connect(client, &QTcpSocket::readyRead, client, [this, client, got = QByteArray()]() mutable {
                got += client->readAll();
                if (!Json::accept(got.mid(got.indexOf("\r\n\r\n")).toStdString())) return;
                requests << got;
                if (requests.size() > answersLeft) return;
                const QByteArray body = R"({"choices":[{"message":{"content":"A test card."}}]})";
                client->write("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " +
                              QByteArray::number(body.size()) + "\r\n\r\n" + body);
            });
        });
    }

    [[nodiscard]] QString address() const { return QString("http://127.0.0.1:%1").arg(serverPort()); }

    QByteArrayList requests;
    int answersLeft = 100;
};

/// From raw footage or one recording to a finished job, with the real danlu-cli and miniature models.
class PreparingTests : public QObject {
    Q_OBJECT

    static fs::path golden(const char* name) { return sourceFolder() / "tests/golden" / name; }

    static void runFfmpeg(const QString& arguments, const fs::path& file) {
        makeFolder(file.parent_path());
        if (QProcess::execute("ffmpeg", QString("-v error " + arguments).split(' ') << toQString(file)) != 0)
            throw std::runtime_error("ffmpeg failed");
    }

    /// Three shots of two seconds each. The last stands still.
    static fs::path filmThreeShots(const fs::path& file) {
        runFfmpeg(
            "-filter_complex testsrc2=128x96:16:d=2[a];testsrc=128x96:16:d=2[b];smptebars=128x96:16:d=2[c];"
            "[a][b][c]concat=3,format=yuv420p",
            file);
        return file;
    }

    static void settle(Session& session, const DatasetModel& dataset) {
        if (!QTest::qWaitFor([&] { return !session.workspace().preparation.isRunning() && dataset.isSettled(); },
                             kPatience))
            throw std::runtime_error("No end at: " + session.text("preparation").toStdString());
        QCoreApplication::processEvents();
    }

    static void settle(Session& session) { settle(session, session.workspace().dataset); }

    static void open(Session& session, const fs::path& path) {
        session.drop(path);
        settle(session);
    }

    static void pickModel(Session& session, const QString& entry) {
        auto& box = session.find<QComboBox>("drafting-model");
        if (!QTest::qWaitFor([&] { return box.findText(entry) >= 0; }, kPatience))
            throw std::runtime_error("No entry " + entry.toStdString());
        box.setCurrentIndex(box.findText(entry));
    }

    static void prepareWith(Session& session, const char* model) {
        session.click("prepare-dataset");
        Session::willPick(golden(model));
        pickModel(session, "From a folder...");
        session.click("start-preparing");
    }

    static void splitOnly(Session& session) {
        session.click("prepare-dataset");
        session.find<QCheckBox>("prepare-draft").setChecked(false);
        session.click("start-preparing");
        settle(session);
    }

    static void chooseInMenu(Session& session, const QString& entry) {
        session.click("dataset-menu");
        session.find("dataset-menu").findChild<QMenu*>()->close();
        session.choose("dataset-menu", entry);
    }

    static std::vector<double> startsIn(const fs::path& dataset) {
        std::vector<double> starts;
        for (const DatasetItem& item : scanDataset(dataset).items) starts.push_back(rangeOf(item).startSeconds);
        return starts;
    }

    static void drag(QWidget& widget, QPoint from, QPoint to) {
        QTest::mousePress(&widget, Qt::LeftButton, {}, from);
        QTest::mouseMove(&widget, to);
        QTest::mouseRelease(&widget, Qt::LeftButton, {}, to);
    }

    /// From the Dataset page to the wizard's settings. Without a model's folder it takes the starter model.
    static void enterWizard(Session& session, const char* goal, const fs::path& model = {}) {
        for (const char* button : {"train-on-dataset", goal, "next"}) session.click(button);
        model.empty() ? session.click("model-starter") : session.drop(model);
        for (const char* button : {"next", "next", "advanced"}) session.click(button);
        session.type("parallel.devices", "cpu");
        session.type("train.steps", "2");
        session.type("preview.steps", "1");
    }

    static QString train(Session& session) {
        for (const char* button : {"next", "start"}) session.click(button);
        return session.failureBefore([&] { return session.text("job-status") == "Finished"; });
    }

private Q_SLOTS:
    void anUncaptionedVideoOfThreeScenesBecomesAFinishedJob() {
        Scratch folder;
        const fs::path video = filmThreeShots(folder / "phone.mp4");
        const std::string original = readFile(video);
        Session session;
        open(session, video);
        QCOMPARE(session.text("dataset-summary"), "0 of 1 will train");
        QCOMPARE(session.text("dataset-error"), "");
        prepareWith(session, "captioners/fixed");
        settle(session);
        QCOMPARE(session.text("preparation"), "");
        QCOMPARE(startsIn(video), std::vector<double>({0, 2, 4}));
        QCOMPARE(session.text("review-offer"), "Drafts to proofread: 3. Flagged as poor or repeated: 1.");
        session.click("exclude-flagged");
        settle(session);
        QCOMPARE(session.text("dataset-summary"), "2 of 3 will train");
        QVERIFY(scanDataset(video).items.at(2).marks.excluded);

        session.click("proofread");
        QCOMPARE(session.text("draft-note"), "Draft");
        session.click("restore-draft");
        settle(session);
        QCOMPARE(session.text("dataset-summary"), "1 of 3 will train");
        session.click("undo");
        settle(session);
        QTest::keyClick(&session.find("item-caption"), Qt::Key_Return);
        settle(session);
        QCOMPARE(session.text("review-offer"), "Drafts to proofread: 1.");
        session.click("confirm-drafts");
        settle(session);
        QCOMPARE(session.text("review-offer"), "");
        QCOMPARE(scanDataset(video).items.at(1).caption, "A red circle that moves to the left.");
        enterWizard(session, "goal-style");
        QCOMPARE(train(session), "");
        QVERIFY(readFile(video) == original);
    }

    void anUntranscribedRecordingOfThreeMinutesBecomesAFinishedJob() {
        Scratch folder;
        const Sound sentence = decodeSound(golden("whisper/speech.flac"));
        Sound talk{sentence.rate};
        while (talk.seconds() < 180) {
            const float gain = 1 - static_cast<float>(talk.seconds()) / 400;
            for (const float sample : sentence.samples) talk.samples.push_back(gain * sample);
            talk.samples.resize(talk.samples.size() + std::size_t{12} * talk.rate);
        }
        const fs::path recording = folder / "me.wav";
        writeWav(recording, talk);
        Session session;
        open(session, recording);
        QCOMPARE(session.text("dataset-summary"), "0 of 1 will train");
        {
            const DeviceReservation otherWork("auto");
            prepareWith(session, "whisper/fixed");
            QTRY_VERIFY_WITH_TIMEOUT(session.text("preparation").startsWith("Waiting in the queue"), kPatience);
        }
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().queue.wouldWait({"auto"}), kPatience);
        settle(session);
        QCOMPARE(session.text("preparation"), "");
        QVERIFY(!session.workspace().queue.wouldWait({"auto"}));
        const std::vector<DatasetItem> parts = session.workspace().dataset.items();
        QVERIFY2(session.workspace().dataset.usableCount() >= 6, qPrintable(session.text("item-problems")));

        session.click("proofread");
        const auto confidenceOf = [](const DatasetItem& item) {
            return item.caption.empty() ? 2 : *item.draft->confidence;
        };
        QCOMPARE(session.text("item-name"),
                 session.workspace().dataset.nameOf(std::ranges::min(parts, {}, confidenceOf)));
        enterWizard(session, "goal-voice", golden("cosyvoice/v2"));
        session.type("train.batch", "1");
        session.type("preview.max_tokens", "8");
        QCOMPARE(train(session), "");
    }

    void theWizardStartsNoJobWhileItsDatasetIsBeingPrepared() {
        Scratch folder;
        filmThreeShots(folder / "own/a.mp4");
        folder.write("own/a.txt", "three cards");
        filmThreeShots(folder / "own-too/a.mp4");
        CaptionService service;
        service.answersLeft = 0;
        Session session;
        open(session, folder / "own");
        enterWizard(session, "goal-style");
        session.click("next");
        Preparation& preparation = session.workspace().preparation;
        for (const char* name : {"own-too", "own", "own/a.mp4"}) {
            QTRY_VERIFY_WITH_TIMEOUT(session.offers("start"), kPatience);
            preparation.start({.path = folder / name,
                               .drafting = DraftingRequest{
                                   .kind = DraftKind::Caption, .model = "eyes", .address = service.address()}});
            const bool isOwn = name != std::string_view("own-too");
            QCOMPARE(session.offers("start"), !isOwn);
            QCOMPARE(session.text("wizard-remark").contains("once its dataset is prepared"), isOwn);
            preparation.stop();
            settle(session);
        }
        QTRY_VERIFY_WITH_TIMEOUT(session.offers("start"), kPatience);
    }

    void anAddressGetsPicturesOnlyAfterConsentAndTheRunGoesOnAfterAStop() {
        Scratch folder;
        filmThreeShots(folder / "phone.mp4");
        folder.write("broken.mp4", "not a clip");
        CaptionService service;
        service.answersLeft = 1;
        Session session;
        session.workspace().draft.form().chooseGoal("subject");
        open(session, folder.path());
        session.click("prepare-dataset");
        pickModel(session, "At an OpenAI-compatible address...");
        session.type("server-address", service.address());
        session.type("server-model", "eyes");
        session.type("server-key", "sk-secret");
        QVERIFY(session.text("prepare-notes").contains("trigger"));
        session.type("drafting-trigger", "ohwx");
        QVERIFY(!session.offers("start-preparing"));
        QTRY_VERIFY_WITH_TIMEOUT(session.offers("start-preparing"), kPatience);
        QVERIFY(session.text("prepare-notes").startsWith("These go to " + service.address()));
        QVERIFY(service.requests.isEmpty());

        session.click("start-preparing");
        QTRY_COMPARE_WITH_TIMEOUT(service.requests.size(), 2, kPatience);
        QVERIFY(service.requests.front().contains("Bearer sk-secret") && service.requests.front().contains("ohwx"));
        const EngineCall call = session.workspace().preparation.request().drafting->callFor(folder.path(), {});
        QVERIFY(!call.arguments.join(' ').contains("sk-secret"));
        session.click("stop-preparing");
        settle(session);
        QVERIFY(session.text("preparation").startsWith("Stopped"));
        QCOMPARE(session.workspace().dataset.summary().drafts, 1);

        service.answersLeft = 100;
        session.click("go-on-preparing");
        settle(session);
        QCOMPARE(service.requests.size(), 4);
        QCOMPARE(session.workspace().dataset.summary().drafts, 3);
        QVERIFY(session.text("preparation").startsWith("Passed over: 1. broken.mp4"));
        QVERIFY(session.workspace().dataset.job().at("train.trigger_word") == "ohwx");
        session.close();
        for (const fs::path& root : {folder.path(), toPath(qEnvironmentVariable("XDG_RUNTIME_DIR"))}) {
            for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
                if (entry.is_regular_file()) QVERIFY(readFile(entry.path()).find("sk-secret") == std::string::npos);
            }
        }
    }

    void draftingTakesTheFreeGpusAndOtherwiseHoldsItsPlaceInTheQueue() {
        const Scratch folder;
        Session session;
        Workspace& workspace = session.workspace();
        const Machine machine{.gpus = {{.index = 0}, {.index = 1}, {.index = 2}}};
        {
            const DeviceReservation otherWork("1");
            QCOMPARE(DeviceTurn(workspace.queue, workspace.history).tryToTake(machine).value(), "0,2");
        }
        WrittenJob job(folder / "job", 10);
        job.start(0);
        workspace.history.open(folder / "job");
        QTRY_VERIFY(isActive(workspace.history.records().at(0).status));
        DeviceTurn turn(workspace.queue, workspace.history);
        QVERIFY(!turn.tryToTake(machine));
        job.die();
        QTRY_VERIFY(!isActive(workspace.history.records().at(0).status));
        QVERIFY(workspace.queue.wouldWait({"2"}));
        QCOMPARE(turn.tryToTake(machine).value(), "0,1,2");
    }

    void aMissingModelIsOfferedWithItsSizeAndDownloadedFirst() {
        const ScriptedEngine engine(R"(echo "$@" >> "$here/calls"
case "$*" in
*--list-models*) echo '{"models":[{"name":"o/ear","title":"Ear","bytes":2147483648,"default":true}]}';;
*) echo '{"model":"o/ear"}';;
esac)");
        Scratch folder;
        Session session;
        open(session, Speech().say(2).write(folder / "a.wav"));
        session.click("prepare-dataset");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("start-preparing"), "Download 2.0 GB and prepare", kPatience);
        session.click("start-preparing");
        settle(session);
        const std::string calls = readFile(engine.file("calls"));
        QVERIFY(calls.find("download") < calls.find("--model=o/ear") &&
                calls.find("--model=o/ear") != std::string::npos);
    }

    void cutsAreMovedAddedAndRemovedOnTheTimeline() {
        Scratch folder;
        const fs::path video = filmThreeShots(folder / "phone.mp4");
        Session session;
        open(session, video);
        splitOnly(session);
        auto& timeline = session.find<Timeline>("timeline");
        const auto at = [&](double seconds) { return QPoint(qRound(timeline.xOf(seconds)), 36); };
        drag(timeline, at(2), at(2.5));
        settle(session);
        QCOMPARE(startsIn(video), std::vector<double>({0, 2.5, 4}));

        QTest::mouseClick(&timeline, Qt::LeftButton, {}, at(5));
        QCOMPARE(session.text("item-name"), "phone.mp4 [0:04–0:06]");
        QVERIFY(session.text("playhead-time").endsWith(" / 0:06.00"));
        QTest::keyClick(&timeline, Qt::Key_C);
        settle(session);
        QCOMPARE(startsIn(video), std::vector<double>({0, 2.5, 4, 5}));
        for (int frame = 0; frame < 4; ++frame) QTest::keyClick(&timeline, Qt::Key_Right);
        QTest::keyClick(&timeline, Qt::Key_BracketRight);
        settle(session);
        QCOMPARE(startsIn(video), std::vector<double>({0, 2.5, 4, 5.25}));
        session.click("remove-cut");
        settle(session);
        QCOMPARE(startsIn(video), std::vector<double>({0, 2.5, 4}));

        const double second = timeline.xOf(5) - timeline.xOf(4);
        session.click("zoom-in");
        QCOMPARE(timeline.xOf(5) - timeline.xOf(4), 2 * second);
        session.click("undo");
        settle(session);
        QCOMPARE(startsIn(video).size(), 4);

        Scratch output;
        Session::willPick(output.path());
        chooseInMenu(session, "Export as files for other trainers...");
        settle(session);
        QCOMPARE(scanDataset(output.path()).items.size(), 4);
    }

    void aDraggedCropIsWhatTrainsAndWhatThePlayerShows() {
        Scratch folder;
        const fs::path picture = folder / "a.png";
        runFfmpeg("-filter_complex color=red:128x128[a];color=blue:128x128[b];[a][b]hstack -frames:v 1", picture);
        folder.write("a.txt", "two colours");
        Session session;
        open(session, picture);
        auto& player = session.find<ItemPlayer>("item-player");
        QTRY_VERIFY_WITH_TIMEOUT(!player.frame().isNull(), kPatience);
        QVERIFY(player.frame().pixelColor(2, 2).red() > 200);
        drag(player, {player.width() / 2 + 5, 1}, {player.width() + 9, player.height() + 9});
        settle(session);
        const Crop crop = scanDataset(picture).items.at(0).marks.crop.value();
        QVERIFY(crop.left > 128 && crop.left < 140 && crop.left + crop.width == 256 && crop.height > 120);
        QTRY_VERIFY_WITH_TIMEOUT(!player.frame().isNull() && player.frame().pixelColor(2, 2).blue() > 200, kPatience);
        session.click("remove-crop");
        settle(session);
        QVERIFY(!scanDataset(picture).items.at(0).marks.crop);

        // A step is a fiftieth of the longer side, and the crop stops at the picture's edge.
        session.window().activateWindow();
        player.setFocus();
        QTRY_VERIFY(player.hasFocus());
        for (const Qt::Key key : {Qt::Key_Left, Qt::Key_Left, Qt::Key_Up})
            QTest::keyClick(&player, key, Qt::ControlModifier);
        for (const Qt::Key key : {Qt::Key_Right, Qt::Key_Down, Qt::Key_Down})
            QTest::keyClick(&player, key, Qt::ShiftModifier);
        settle(session);
        QVERIFY(scanDataset(picture).items.at(0).marks.crop == (Crop{5, 5, 246, 123}));
    }

    void groupsAndFurtherSourcesWriteTheJobsKeys() {
        Scratch folder;
        filmThreeShots(folder / "main/a.mp4");
        runFfmpeg("-f lavfi -i testsrc=512x512 -frames:v 1", folder / "main/b.png");
        runFfmpeg("-f lavfi -i testsrc2=256x256 -frames:v 1", folder / "more/c.png");
        for (const char* caption : {"main/a.txt", "main/b.txt", "more/c.txt"}) folder.write(caption, "a card");
        Session session;
        JobDraft& draft = session.workspace().draft;
        draft.form().chooseModel("starter");
        draft.form().chooseData(folder / "main");
        session.window().showWizard(WizardStep::Data);
        settle(session, draft.dataset());
        session.click("show-groups");
        session.find<QSpinBox>("group-repeats").setValue(3);
        session.find<QSpinBox>("group-frames").setValue(5);
        settle(session, draft.dataset());
        QCOMPARE(draft.form().entered("data.repeats"), "3");
        QCOMPARE(draft.dataset().items().at(0).usage.windows.at(0).bucket.frames, 5);
        QCOMPARE(draft.dataset().items().at(1).usage.repeats, 1);
        photograph(session, "browser-in-wizard");

        Session::willPick(folder / "more");
        chooseInMenu(session, "Add another folder to the job...");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("item-name"), "c.png", kPatience);
        settle(session, draft.dataset().source(1));
        session.click("show-groups");
        session.find<QSpinBox>("group-still_repeats").setValue(5);
        QVERIFY(draft.form().job().at("data.sources").at(0).at("still_repeats") == 5);
        QTRY_COMPARE_WITH_TIMEOUT(draft.dataset().source(1).items().at(0).usage.repeats, 5, kPatience);
        QTRY_COMPARE_WITH_TIMEOUT(session.text("dataset-target"), "Trains at up to 80 × 80", kPatience);
        photograph(session, "sources", [&] {
            session.window().findChildren<QAbstractButton*>("source-tab").back()->click();
            session.click("show-groups");
        });
        session.click("remove-source");
        QVERIFY(draft.form().refusals().empty());
        QTRY_COMPARE_WITH_TIMEOUT(session.text("item-name"), "a.mp4", kPatience);
        QVERIFY(!draft.form().fixes("data.sources"));
        session.click("show-groups");
        session.click("reset-group");
        QVERIFY(!draft.form().fixes("data.frames") && draft.form().refusals().empty());
    }

    void picturesForAnImageModelShowNoFramesOrRates() {
        Scratch folder;
        runFfmpeg("-f lavfi -i testsrc=800x800 -frames:v 1", folder / "a.png");
        folder.write("a.txt", "a card");
        Session session;
        session.workspace().draft.form().chooseGoal("image_style");
        open(session, folder.path());
        session.click("show-groups");
        QCOMPARE(session.text("item-usage"), "Trains as 512 × 512 · 768 × 768");
        session.click("resolution-512");
        settle(session);
        QCOMPARE(session.text("dataset-target"), "Trains at 768² · 1024²");
        session.click("view-charts");
        QVERIFY(!session.visible("duration-chart") && !session.visible("timeline"));
        for (const QLabel* each : session.window().findChildren<QLabel*>())
            QVERIFY2(!each->isVisible() || !each->text().contains(QRegularExpression("[fF]rame|fps")),
                     qPrintable(each->text()));
        photograph(session, "image-dataset", [&] { session.click("show-groups"); });
        session.reopen();
        session.window().showPage(Page::Dataset);
        session.click("recent-datasets");
        session.find("recent-datasets").findChild<QMenu*>()->actions().at(0)->trigger();
        QCOMPARE(session.workspace().dataset.path(), folder.path());
    }
};

const Suite<PreparingTests> kPreparingSuite;

}  // namespace danlu::test

#include "preparing_test.moc"
