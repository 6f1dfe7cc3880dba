#include <QCheckBox>
#include <QTableWidget>
#include <QTest>

#include "app/preferences/language.h"
#include "base/installation.h"
#include "helpers/fixtures.h"
#include "helpers/photographs.h"
#include "support/flash_and_beep.h"
#include "support/source_folder.h"
#include "support/suite.h"
#include "ui/dataset/timeline/timeline.h"
#include "ui/media/video/item_player.h"
#include "ui/widgets/clip_player.h"

namespace danlu::test {

/// Clips with sound, from the browser to a job's previews, with the real danlu-cli and the miniature MiniMax-H3.
class ClipsWithSoundTests : public QObject {
    Q_OBJECT

    /// Stands in for the sound card. Time passes only when the test says so.
    struct Loudspeakers {
        std::vector<PlayedSound> played;
        int playing = 0;
        double seconds = 0;

        SoundDevice::Opener opener();
    };

    class StereoOutput : public SoundOutput {
    public:
        explicit StereoOutput(Loudspeakers& speakers) : m_speakers(speakers) { ++m_speakers.playing; }
        ~StereoOutput() override { --m_speakers.playing; }
        [[nodiscard]] double seconds() const override { return m_speakers.seconds; }
        [[nodiscard]] bool hasEnded() const override { return seconds() >= m_speakers.played.back().seconds(); }
        [[nodiscard]] bool hasFailed() const override { return false; }

    private:
        Loudspeakers& m_speakers;
    };

    /// The first two have sound: one on the left alone and late, and one in mono.
    static void addClips(Scratch& folder) {
        FlashAndBeep{.moment = 0.5, .seconds = 1, .soundDelay = 0.2, .levels = {1, 0}}.write(folder / "a.mp4");
        FlashAndBeep{.moment = 0.3, .seconds = 1, .fps = "30", .rate = 44'100, .levels = {1}}.write(folder / "b.mp4");
        FlashAndBeep{.moment = 0.7, .seconds = 1, .levels = {}}.write(folder / "c.mp4");
        for (const char* name : {"a.txt", "b.txt", "c.txt"}) folder.write(name, "A flash.");
    }

    static void settle(Session& session, const DatasetModel& dataset) {
        if (!QTest::qWaitFor([&] { return !session.workspace().preparation.isRunning() && dataset.isSettled(); },
                             kPatience))
            throw std::runtime_error("No end at: " + session.text("preparation").toStdString());
        QCoreApplication::processEvents();
    }

    static double loudestOf(const std::vector<float>& samples) {
        return std::max(std::ranges::max(samples), -std::ranges::min(samples));
    }

private Q_SLOTS:
    static void theBrowserShowsAndPlaysAClipsSound() {
        Scratch folder;
        addClips(folder);
        Loudspeakers speakers;
        Session session(speakers.opener());
        session.drop(folder.path());
        settle(session, session.workspace().dataset);
        auto& player = session.find<ItemPlayer>("item-player");
        QTRY_VERIFY(!player.frame().isNull());
        QVERIFY(speakers.played.empty());

        auto& timeline = session.find<Timeline>("timeline");
        player.seek(0);
        const auto soundLaneAt = [&](double seconds) {
            return timeline.grab().toImage().pixel(qRound(timeline.xOf(seconds)), 66);
        };
        QTRY_VERIFY(soundLaneAt(0.6) != soundLaneAt(0.3));
        QCOMPARE(soundLaneAt(0.9), soundLaneAt(0.3));

        session.click("item-player-sound");
        QTest::keyClick(&player, Qt::Key_Space);
        QTRY_COMPARE(speakers.playing, 1);
        const PlayedSound& sound = speakers.played.back();
        QVERIFY(loudestOf(sound.samples) > 0.4 && loudestOf(sound.right) < 0.01);
        const auto beep = std::ranges::find_if(sound.samples, [](float sample) { return sample > 0.2F; });
        QVERIFY(std::abs(static_cast<double>(beep - sound.samples.begin()) / sound.rate - 0.5) < 0.01);
        // The picture follows the sound, so the flash comes with the beep.
        speakers.seconds = 0.55;
        QTRY_VERIFY(qGray(player.frame().pixel(0, 0)) > 200);
        speakers.seconds = 2;
        QTRY_COMPARE(speakers.played.size(), 2);
        QCOMPARE(player.seconds(), 0);

        QTest::keyClick(&player, Qt::Key_Space);
        QTRY_COMPARE(speakers.playing, 0);
        session.clickRow("items", 1);
        QTRY_COMPARE(speakers.playing, 1);
        QVERIFY(speakers.played.back().samples == speakers.played.back().right);
        session.clickRow("items", 2);
        QTRY_VERIFY(speakers.playing == 0 && !session.visible("item-player-sound"));
    }

    static void withoutASoundDeviceThePicturePlaysOn() {
        Scratch folder;
        addClips(folder);
        Session session;
        session.drop(folder.path());
        settle(session, session.workspace().dataset);
        session.click("item-player-sound");
        QTRY_VERIFY(!session.find<QPushButton>("item-player-sound").isChecked());
        QCOMPARE(session.find("item-player-sound").accessibleDescription(), say({"sound_device_missing"}));
        const double stoppedAt = session.find<ItemPlayer>("item-player").seconds();
        QTRY_VERIFY(session.find<ItemPlayer>("item-player").seconds() != stoppedAt);
    }

    static void preparingDescribesClipsAndThenListensToThem() {
        Scratch folder;
        addClips(folder);
        fs::remove(folder / "a.txt");
        const ScriptedEngine engine(R"(
            case "$*" in
                *--list-models*) echo '{"models": [{"name": "small", "title": "Small", "downloaded": true, "default": true}]}';;
                *--dry-run*) echo '{"model": "small", "notes": []}';;
                *--events*) echo "$*" >> "$here/calls"; echo '{"drafted": 1}';;
                *) exec ")" + (programFolder() / "danlu-cli").string() +
                                    R"(" "$@";;
            esac)");
        Session session;
        session.drop(folder.path());
        settle(session, session.workspace().dataset);
        session.click("prepare-dataset");
        // No model with sound is chosen yet.
        QVERIFY(!session.find<QCheckBox>("prepare-words").isChecked());
        session.find<QCheckBox>("prepare-words").setChecked(true);
        session.click("start-preparing");
        settle(session, session.workspace().dataset);
        const QStringList calls =
            QString::fromStdString(readFile(engine.file("calls"))).split('\n', Qt::SkipEmptyParts);
        QVERIFY2(calls.size() == 2 && calls[0].contains("caption ") && calls[1].contains("transcribe "),
                 qPrintable(calls.join('\n')));
    }

    static void aJobGoesFromClipsWithSoundToPreviewsThatPlayWithSound() {
        Scratch folder;
        addClips(folder);
        Loudspeakers speakers;
        Session session(speakers.opener());
        session.drop(folder.path());
        settle(session, session.workspace().dataset);
        for (const char* button : {"train-on-dataset", "goal-motion", "next"}) session.click(button);
        session.drop(sourceFolder() / "tests/golden/minimax/model");
        session.click("next");
        const DatasetModel& dataset = session.workspace().draft.dataset();
        QTRY_VERIFY_WITH_TIMEOUT(dataset.target().geometry.hasSound() && dataset.isSettled(), kPatience);
        QVERIFY(dataset.summary().withSound == 2 && dataset.summary().pictureOnly == 1);
        QTRY_VERIFY(session.text("item-usage").contains("with its sound"));
        photograph(session, "sound-dataset");
        for (const char* button : {"next", "advanced"}) session.click(button);
        session.type("parallel.devices", "cpu");
        session.type("train.steps", "2");
        session.type("preview.steps", "2");
        photograph(session, "sound-settings");
        session.click("next");
        const QString counts = "2 with sound, 1 picture only";
        QTRY_VERIFY(std::ranges::any_of(session.window().findChildren<QLabel*>(), [&](const QLabel* each) {
            return each->isVisible() && each->text() == counts;
        }));
        session.click("start");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Finished"; }), "");
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("first-preview-sound") && session.visible("chosen-preview-sound"),
                                 kPatience);
        QVERIFY(speakers.played.empty());

        session.click("first-preview-sound");
        QTRY_COMPARE(speakers.playing, 1);
        session.click("chosen-preview-sound");
        QVERIFY(!session.find<QPushButton>("first-preview-sound").isChecked());
        QTRY_VERIFY(speakers.played.size() == 2 && speakers.playing == 1);
        // It joined the loop where that was, and starts the next one from the beginning.
        speakers.seconds = 100;
        QTRY_COMPARE(speakers.played.size(), 3);
        JobHistory& history = session.workspace().history;
        const ClipFile preview =
            history.open(history.records().at(0).folder)->progress().previews.at(0).rbegin()->second.file;
        const std::vector<float> expected = stereoByFfmpeg(preview.path, 48'000);
        const PlayedSound& heard = speakers.played.back();
        QVERIFY(std::abs(heard.seconds() - preview.frames / 24.0) < 1e-3 && loudestOf(heard.samples) > 0.01);
        for (std::size_t index = 0; index < std::min(heard.right.size(), expected.size() / 2); index += 97)
            QVERIFY(std::abs(heard.samples[index] - expected[2 * index]) +
                        std::abs(heard.right[index] - expected[2 * index + 1]) <
                    1e-3);
        speakers.seconds = 3.5 / 24;
        QTRY_VERIFY(session.find<ClipPlayer>("chosen-preview").frame() == 3 &&
                    session.find<ClipPlayer>("first-preview").frame() == 3);
        session.click("chosen-preview-sound");
        QCOMPARE(speakers.playing, 0);

        // In the grid, the sound follows the current cell.
        session.click("tab-previews");
        QTRY_VERIFY(session.visible("preview-grid-sound"));
        auto& grid = session.find<QTableWidget>("preview-grid");
        session.click("preview-grid-sound");
        QTRY_COMPARE(speakers.playing, 1);
        grid.setCurrentCell(0, grid.columnCount() - 1);
        const std::vector<float> last = speakers.played.at(2).samples;
        // Once the loop has ended, it is heard from its beginning.
        const auto isHeardWhole = [&] {
            speakers.seconds = 100;
            return speakers.played.back().samples == last;
        };
        QTRY_VERIFY(isHeardWhole());
        QVERIFY(grid.visualRect(grid.currentIndex()).contains(session.find("preview-grid-sound").geometry()));
        session.click("tab-overview");
        QTRY_COMPARE(speakers.playing, 0);
        photograph(session, "sound-job");
        session.click("tab-previews");
        photograph(session, "sound-grid");
    }
};

SoundDevice::Opener ClipsWithSoundTests::Loudspeakers::opener() {
    return [this](PlayedSound sound) {
        played.push_back(std::move(sound));
        seconds = 0;
        return std::make_unique<StereoOutput>(*this);
    };
}

const Suite<ClipsWithSoundTests> kClipsWithSoundSuite;

}  // namespace danlu::test

#include "clips_with_sound_test.moc"
