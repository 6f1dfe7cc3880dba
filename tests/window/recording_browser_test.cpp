#include <QApplication>
#include <QComboBox>
#include <QPlainTextEdit>
#include <QProcess>
#include <QTableView>
#include <QTest>
#include <QTextEdit>

#include "app/format.h"
#include "app/host/launch.h"
#include "dataset/parts/splits.h"
#include "helpers/fixtures.h"
#include "support/source_folder.h"
#include "support/speech.h"
#include "support/suite.h"
#include "ui/widgets/sound_player.h"

namespace danlu::test {

/// The browser with recordings and texts, and the player.
class RecordingBrowserTests : public QObject {
    Q_OBJECT

    /// Stands in for the sound card. Time passes only when the test says so.
    struct Loudspeaker {
        std::vector<Sound> played;
        int playing = 0;
        double seconds = 0;
    };

    class Output : public SoundOutput {
    public:
        explicit Output(Loudspeaker& loudspeaker) : m_loudspeaker(loudspeaker) { ++m_loudspeaker.playing; }
        ~Output() override { --m_loudspeaker.playing; }
        [[nodiscard]] double seconds() const override { return m_loudspeaker.seconds; }
        [[nodiscard]] bool hasEnded() const override { return seconds() >= m_loudspeaker.played.back().seconds(); }
        [[nodiscard]] bool hasFailed() const override { return false; }

    private:
        Loudspeaker& m_loudspeaker;
    };

    static void addVoices(Scratch& folder) {
        Speech().say(2).write(folder / "wavs/a.wav");
        Speech().say(3, 1.5).write(folder / "wavs/b.wav");
        Speech().say(16).pause(1).say(16, 0.4).write(folder / "wavs/c.wav");
        folder.write("v.list", "a.wav|ann|EN|<b>One.</b>\nb.wav|bo|EN|Two.\nc.wav|ann|EN|First half. Other half.\n");
    }

    static void settle(Session& session, DatasetModel* dataset = nullptr) {
        if (dataset == nullptr) dataset = &session.workspace().dataset;
        if (!QTest::qWaitFor([&] { return dataset->isSettled(); }, kPatience))
            throw std::runtime_error("No end to the scan");
        QCoreApplication::processEvents();
    }

    static void open(Session& session, const fs::path& path) {
        session.window().activateWindow();
        std::ignore = QTest::qWaitForWindowActive(&session.window());
        session.drop(path);
        settle(session);
    }

    static int rowsAfterFilter(const Session& session, const QString& entry) {
        auto& box = session.find<QComboBox>("item-filter");
        if (box.findText(entry) < 0) return -1;
        Q_EMIT box.activated(box.findText(entry));
        return session.find<QAbstractItemView>("items").model()->rowCount();
    }

    static void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(QApplication::focusWidget(), key, modifiers);
    }

    SoundDevice::Opener loudspeaker() {
        return [this](Sound sound) {
            m_loudspeaker.played.push_back(std::move(sound));
            m_loudspeaker.seconds = 0;
            return std::make_unique<Output>(m_loudspeaker);
        };
    }

    Loudspeaker m_loudspeaker;

private Q_SLOTS:
    void init() { m_loudspeaker = {}; }

    void recordingsAreTotalledAndFilteredAndNothingOfVideoShows() {
        Scratch folder;
        addVoices(folder);
        Session session;
        open(session, folder.path());
        QCOMPARE(session.text("dataset-summary"), "2 of 3 will train");
        QCOMPARE(session.text("dataset-target"), "Time that trains: 5 s from 2 speakers · bo: 3 s · ann: 2 s");
        QCOMPARE(session.text("item-facts"), "ann · 2 s · 16 kHz · mono");
        QCOMPARE(rowsAfterFilter(session, "Speaker: ann (2)"), 2);
        QCOMPARE(rowsAfterFilter(session, "Clipping (1)"), 1);
        QVERIFY(session.text("item-problems").contains("b.wav is clipped"));
        session.click("caption-tools");
        session.click("view-charts");
        QCOMPARE(session.text("speaker-chart"), "bo: 3 s\nann: 2 s");
        for (const char* name : {"trim-start", "show-trained", "trigger-word", "bucket-chart"})
            QVERIFY2(!session.visible(name), name);
        QCOMPARE(session.find<QComboBox>("item-sort").findText("Sort: Picture"), -1);

        session.workspace().dataset.open("starter");
        settle(session);
        QVERIFY(session.visible("trim-start") && session.visible("bucket-chart") && !session.visible("item-sound"));
    }

    void aLongRecordingIsSplitCheckedAndRestored() {
        Scratch folder;
        addVoices(folder);
        Session session(loudspeaker());
        open(session, folder.path());
        session.clickRow("items", 2);
        QVERIFY(session.text("split-offer").contains("over 30 seconds: 1") && session.visible("split-item"));
        session.click("split-all");
        settle(session);
        QCOMPARE(session.text("dataset-summary"), "4 of 4 will train");
        QCOMPARE(session.text("item-name"), "wavs/c.wav [0:00–0:17]");
        QVERIFY(session.text("split-offer").contains("guesswork: 2"));

        session.find("items").setFocus();
        press(Qt::Key_Return);
        press(Qt::Key_Return);
        QCOMPARE(session.find<QPlainTextEdit>("item-caption").toPlainText(), "Other half.");
        press(Qt::Key_P, Qt::ControlModifier);
        QTRY_COMPARE_WITH_TIMEOUT(m_loudspeaker.playing, 1, kPatience);
        QCOMPARE(m_loudspeaker.played.back().samples, decodeSound(folder / "wavs/c.wav", 16.5).samples);
        settle(session);
        QVERIFY(session.text("split-offer").contains("guesswork: 1"));
        session.click("confirm-transcript");
        session.click("hold-out");
        settle(session);
        QCOMPARE(session.text("split-offer"), "");
        QCOMPARE(session.text("dataset-summary"), "3 of 4 will train, and 1 held out");
        QCOMPARE(m_loudspeaker.played.size(), 1);

        for (int edit = 0; edit < 4; ++edit) session.click("undo");
        settle(session);
        QCOMPARE(session.text("dataset-summary"), "2 of 3 will train");
        QVERIFY(!fs::exists(folder / "wavs" / kSplitsFileName));
    }

    void editsOfPartsHoldWhileAnEarlierRecordingIsSplit() {
        Scratch folder;
        for (const char* name : {"a.wav", "b.wav"}) Speech().say(16).pause(1).say(16).write(folder / name);
        folder.write("v.list", "a.wav|ann|EN|One. Two.\nb.wav|ann|EN|Three. Four.\n");
        Session session;
        open(session, folder.path());
        DatasetModel& dataset = session.workspace().dataset;
        dataset.split({dataset.items().at(1)});
        settle(session);
        const DatasetItem part = dataset.items().at(2);
        dataset.split({dataset.items().at(0)});
        dataset.saveCaptions({{part.captionPlace, "Four.", "Five."}});
        settle(session);
        const std::vector<DatasetItem>& items = dataset.items();
        dataset.saveCaptions({{items.at(0).captionPlace, "One.", "1."}, {items.at(2).captionPlace, "Three.", "3."}});
        settle(session);
        std::string all;
        for (const DatasetItem& item : items) all += item.caption;
        QCOMPARE(all, "1.Two.3.Five.");
    }

    void theCommandLineSplitsAndJoinsToo() {
        Scratch folder;
        addVoices(folder);
        const auto hoursOfAnn = [&](const QString& flag) {
            QProcess program;
            program.start(toQString(engineProgram()), {"dataset", toQString(folder.path()), flag, "--json"});
            program.waitForFinished(kPatience);
            return Json::parse(program.readAllStandardOutput().toStdString())
                .at("speakers")
                .at(0)
                .at("hours")
                .get<double>();
        };
        QCOMPARE(hoursOfAnn("--split"), 35.0 / 3600);
        QCOMPARE(hoursOfAnn("--join"), 2.0 / 3600);
    }

    void withoutASoundDeviceItSaysSoAndGoesOn() {
        Scratch folder;
        addVoices(folder);
        Session session;
        open(session, folder.path());
        session.find("items").setFocus();
        press(Qt::Key_Space);
        auto& player = session.find<SoundPlayer>("item-sound");
        QTRY_VERIFY_WITH_TIMEOUT(player.accessibleDescription().contains("no sound device"), kPatience);
        QVERIFY(!player.playback().isPlaying());
        press(Qt::Key_Return);
        QTest::keyClicks(QApplication::focusWidget(), " More.");
        press(Qt::Key_Return);
        settle(session);
        QVERIFY(readFile(folder / "v.list").starts_with("a.wav|ann|EN|<b>One.</b> More.\nb.wav"));
    }

    void playersSeekTakeTurnsAndPlayLongSoundsInPieces() {
        const Scratch folder;
        Speech(4000).say(100).write(folder / "a.wav");
        SoundDevice device(loudspeaker());
        SoundPlayer first("first", device);
        SoundPlayer second("second", device, SoundPlayer::View::Spectrogram);
        for (SoundPlayer* player : {&first, &second}) {
            player->setSound(folder / "a.wav");
            player->resize(440, 80);
            player->show();
            QTRY_COMPARE_WITH_TIMEOUT(player->seconds(), 100, kPatience);
        }
        // The picture takes the 400 pixels right of the button.
        QTest::mouseClick(&first, Qt::LeftButton, {}, {140, 40});
        QTRY_COMPARE_WITH_TIMEOUT(m_loudspeaker.playing, 1, kPatience);
        m_loudspeaker.seconds = 2;
        QTRY_COMPARE_WITH_TIMEOUT(first.playback().position(), 27, kPatience);
        m_loudspeaker.seconds = 60;
        QTRY_COMPARE_WITH_TIMEOUT(m_loudspeaker.played.size(), 2, kPatience);
        QCOMPARE(m_loudspeaker.played.back().seconds(), 15);
        m_loudspeaker.seconds = 15;
        QTRY_VERIFY_WITH_TIMEOUT(!first.playback().isPlaying(), kPatience);
        QVERIFY(first.playback().position() == 0 && !first.playback().problem());

        first.togglePlaying();
        second.togglePlaying();
        QVERIFY(!first.playback().isPlaying() && second.playback().isPlaying());
        second.hide();
        QVERIFY(!second.playback().isPlaying());
        QCOMPARE(m_loudspeaker.playing, 0);
    }

    void picturesShowLevelAndPitch() {
        const Scratch folder;
        Sound sound{.rate = 24'000, .samples = std::vector<float>(48'000)};
        for (int index = 24'000; index < 48'000; ++index)
            sound.samples[index] = 0.5F * std::sin(2 * M_PI * (index % 24) / 24);
        writeWav(folder / "a.wav", sound);
        const SoundPicture picture = pictureOf({folder / "a.wav"}, true);
        const QImage wave = waveformMask(picture, {20, 100});
        QVERIFY(wave.constScanLine(27)[15] == 255 && wave.constScanLine(23)[15] == 0 && wave.constScanLine(47)[5] == 0);
        // 1000 Hz is 1000 mels, of 3266 up to 12 kHz.
        const std::vector<std::uint8_t>& bands = picture.columns.back().bands;
        QCOMPARE_LE(std::abs(std::ranges::max_element(bands) - bands.begin() - 128 * 1000 / 3266), 1);
        const QImage spectrogram = spectrogramOf(picture);
        QCOMPARE_GT(qGray(spectrogram.pixel(spectrogram.width() - 1, 127 - 39)), 200);
        QCOMPARE_LT(qGray(spectrogram.pixel(10, 127 - 39)), 30);
    }

    void conversationsAreReadAsPlainTextAndMarkedByRow() {
        Scratch folder;
        const auto row = [](const char* request, const char* reply) {
            return toLine({{"instruction", request}, {"output", reply}}) + "\n";
        };
        const fs::path file =
            folder.write("chat.jsonl", row("<b>Hi</b>", "Hello.") + "{oops\n" + row("Bye", "A giraffe."));
        Session session;
        open(session, file);
        QCOMPARE(session.text("dataset-summary"), "2 of 3 will train");
        QCOMPARE(session.find<QTextEdit>("item-text").toPlainText().simplified(),
                 "User <b>Hi</b> Assistant: learned Hello.");
        QVERIFY(!session.visible("view-grid") && !session.visible("caption-tools"));
        session.clickRow("item-table", 1);
        QVERIFY(session.text("item-problems").startsWith("Line 2 of chat.jsonl"));
        session.type("item-search", "giraffe");
        QCOMPARE(session.text("item-name"), "chat.jsonl:3");
        session.click("exclude");
        settle(session);
        QCOMPARE(session.text("dataset-summary"), "1 of 3 will train");
    }

    void theWizardFollowsTheDatasetAndRefusesAnotherMedium() {
        Scratch folder;
        addVoices(folder);
        Session session;
        JobDraft& draft = session.workspace().draft;
        draft.form().chooseGoal("style");
        open(session, folder.path());
        session.click("train-on-dataset");
        QCOMPARE(draft.form().medium(), Medium::Voice);
        draft.form().enter("data.speaker", "me");
        settle(session, &draft.dataset());
        QCOMPARE(draft.dataset().summary().speakers.at("me").seconds, 5);
        draft.form().chooseModel(sourceFolder() / "tests/golden/text_model");
        session.window().showWizard(WizardStep::Data);
        settle(session, &draft.dataset());
        QVERIFY(session.visible("item-sound"));
        QVERIFY(
            session.text("dataset-error").startsWith("This dataset holds recordings, and the model trains on texts"));
    }
};

const Suite<RecordingBrowserTests> kRecordingBrowserSuite;

}  // namespace danlu::test

#include "recording_browser_test.moc"
