#include <QAbstractItemView>
#include <QComboBox>
#include <QLabel>
#include <QTest>

#include "base/installation.h"
#include "helpers/fixtures.h"
#include "support/suite.h"
#include "ui/widgets/clip_player.h"

namespace danlu::test {

class PageTests : public QObject {
    Q_OBJECT

    /// To the nearest 50, since the clips are compressed; -1 while there is no picture.
    static int greyLevel(const Session& session, const char* player) {
        const QList<QImage>& frames = session.find<ClipPlayer>(player).clip().frames;
        return frames.isEmpty() ? -1 : (qGray(frames.first().pixel(8, 8)) + 25) / 50 * 50;
    }

private Q_SLOTS:
    void previewsFollowTheLatestUntilOneIsPicked() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 30);
        job.start(0);
        job.preview(0, 0, 0);
        job.preview(0, 1, 50);
        job.preview(10, 0, 100);
        Session session;
        session.drop(job.folder().root());
        QTRY_COMPARE_WITH_TIMEOUT(greyLevel(session, "first-preview"), 0, kPatience);
        QTRY_COMPARE_WITH_TIMEOUT(greyLevel(session, "chosen-preview"), 100, kPatience);
        job.preview(20, 0, 200);
        QTRY_COMPARE_WITH_TIMEOUT(greyLevel(session, "chosen-preview"), 200, kPatience);

        session.clickRow("preview-steps", 1);
        job.preview(30, 0, 250);
        QCOMPARE(session.text("chosen-preview"), "Step 10");
        session.find<QComboBox>("prompts").setCurrentIndex(1);
        QTRY_COMPARE_WITH_TIMEOUT(greyLevel(session, "first-preview"), 50, kPatience);
    }

    void buttonsSendCommandsAndADeadEngineShowsAsInterrupted() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 30);
        job.start(0);
        job.step(1, 0.25);
        Session session;
        session.drop(job.folder().root());
        session.reopen();
        QCOMPARE(session.text("job-status"), "Running");
        QCOMPARE(session.text("latest-loss"), "latest 0.25 · smoothed 0.25");
        job.write("validation", {{"step", 1}, {"loss", 0.5}});
        QTRY_COMPARE_WITH_TIMEOUT(session.text("latest-loss"), "smoothed 0.25 · validation 0.5", kPatience);

        for (const char* button : {"preview-now", "save-now", "stop"}) session.click(button);
        QCOMPARE(session.text("job-status"), "Pausing");
        std::vector<Command::Kind> received;
        for (const Command& command : job.folder().takeCommands()) received.push_back(command.kind);
        QCOMPARE(received, (std::vector{Command::Kind::Preview, Command::Kind::Save, Command::Kind::Stop}));
        job.die();
        QTRY_COMPARE_WITH_TIMEOUT(session.text("job-status"), "Interrupted", kPatience);
        QVERIFY(session.offers("resume") && !session.visible("stop"));
    }

    void engineSentencesFollowTheLanguageWhichIsRemembered() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 30);
        job.start(0);
        job.write("error", Message{"setting_missing", {{"key", "seed"}}});
        job.die();
        Session session;
        session.drop(job.folder().jobFile());
        QCOMPARE(session.text("job-outcome"), R"(The job does not set "seed"; add it to the job file.)");
        session.find<QComboBox>("language").setCurrentIndex(1);
        QCOMPARE(session.text("job-status"), "失败");
        QCOMPARE(session.text("job-outcome"), "任务未设置“seed”，请在任务文件中补上。");

        session.click("nav-settings");
        session.find<QComboBox>("appearance").setCurrentIndex(2);
        session.reopen();
        QCOMPARE(session.text("try-starter"), "试试入门示例");
        QVERIFY(session.window().grab().toImage().pixelColor(600, 4).lightness() < 64);
    }

    void historySearchesAndOpens() {
        const Scratch scratch;
        Session session;
        for (const char* name : {"cats", "dogs"}) session.drop(WrittenJob(scratch / name, 10).folder().root());
        session.click("nav-history");
        QCOMPARE(session.find<QAbstractItemView>("jobs").model()->rowCount(), 2);
        session.type("search", "CAT");
        session.clickRow("jobs", 0);
        QCOMPARE(session.text("nav-job"), "cats");
        QCOMPARE(session.text("job-status"), "Not started");
    }
};

const Suite<PageTests> kPageSuite;

}  // namespace danlu::test

#include "pages_test.moc"
