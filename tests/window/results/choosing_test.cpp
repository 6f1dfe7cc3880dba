#include <QAbstractItemView>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QMenu>
#include <QPainter>
#include <QSlider>
#include <QTest>
#include <cmath>
#include <span>

#include "app/format.h"
#include "app/jobs/submission.h"
#include "dataset/sound/sound.h"
#include "helpers/photographs.h"
#include "job/course/stars.h"
#include "job/safekeeping.h"
#include "support/source_folder.h"
#include "support/suite.h"
#include "ui/job/previews/preview_grid.h"
#include "ui/media/image/still_view.h"
#include "ui/widgets/clip_player.h"
#include "ui/widgets/sound_player.h"

namespace danlu::test {

/// From a job's start to the result that the user takes, with the real danlu-cli.
class ChoosingTests : public QObject {
    Q_OBJECT

    /// Writes job.toml as the window does.
    static fs::path makeJob(const fs::path& folder, Json values) {
        values.update({{"version", kJobFileVersion}, {"output", folder.string()}, {"parallel.devices", "cpu:1"}});
        JobFile job;
        job.fill(values);
        makeFolder(folder);
        writeFileAtomically(JobFolder(folder).jobFile(), job.toToml());
        return folder;
    }

    static Json starterJob(double rate, int steps) {
        return {{"model.path", "starter"},     {"data.path", "starter"},
                {"train.steps", steps},        {"train.batch", 1},
                {"train.save_every", 2},       {"preview.every", 2},
                {"train.learning_rate", rate}, {"train.warmup_steps", 0},
                {"preview.steps", 2},          {"preview.prompts", {"a red circle moving left in paper style"}}};
    }

    static QString finish(const Session& session) {
        return session.failureBefore([&] { return session.text("job-status") == "Finished"; });
    }

    static QString generate(Session& session, const char* button = "generate") {
        session.click(button);
        if (!QTest::qWaitFor([&] { return !session.workspace().trials.isBusy(); }, kPatience)) return "Timed out";
        return session.text("trial-notice");
    }

    static QList<QImage> framesOf(const Session& session, const char* player) {
        return session.visible(player) ? session.find<ClipPlayer>(player).clip().frames : QList<QImage>();
    }

    static void deleteOpenJob(const Session& session) {
        session.choose("job-actions", "Delete with its files...");
        session.click("delete");
    }

    /// Whatever the window says of frames, rates or clips.
    static QString wordsOfVideo(Session& session) {
        const QRegularExpression ofVideo(R"((?<!pictures or )\b(frames?|fps|clips?|videos?)\b)",
                                         QRegularExpression::CaseInsensitiveOption);
        QCoreApplication::processEvents();
        QStringList found;
        for (const QWidget* widget : session.window().findChildren<QWidget*>()) {
            const QString words =
                widget->property("text").toString() + ' ' + widget->accessibleName() + ' ' + widget->toolTip();
            if (widget->isVisible() && words.contains(ofVideo)) found << words;
        }
        return found.join('\n');
    }

private Q_SLOTS:
    void aSweepIsComparedStarredTriedAndDeleted() {
        Scratch scratch;
        Session session;
        Workspace& workspace = session.workspace();
        const Submission member{.group = newGroupId(), .groupTitle = "paper"};
        const std::vector jobs{makeJob(scratch / "paper-1e-3", starterJob(1e-3, 4)),
                               makeJob(scratch / "paper-9e-3", starterJob(9e-3, 4))};
        for (const fs::path& job : jobs) {
            writeSubmission(JobFolder(job), member);
            session.drop(job);
            session.click("resume");
        }
        QCOMPARE(session.text("job-status"), "Queued");
        QCOMPARE(finish(session), "");
        QVERIFY2(session.text("job-outcome").contains("export/paper-9e-3.safetensors"),
                 qPrintable(session.text("job-outcome")));
        photograph(session, "finished");

        session.click("compare-sweep");
        QCOMPARE(session.text("job-0-facts"), "Learning rate 1e-3");
        QTRY_VERIFY_WITH_TIMEOUT(
            !framesOf(session, "job-0-clip").isEmpty() && !framesOf(session, "job-1-clip").isEmpty(), kPatience);
        const QList<QImage> previewed = framesOf(session, "job-1-clip");
        QVERIFY(framesOf(session, "job-0-clip") != previewed);
        auto& steps = session.find<QComboBox>("job-0-step");
        steps.setCurrentIndex(steps.findData(2));
        session.click("star");
        QVERIFY(isStarred(JobFolder(jobs[0]).checkpoint(2)) && steps.currentText().startsWith("★"));
        photograph(session, "compare");
        photograph(session, "curves", [&] { session.click("tab-curves"); });

        session.window().showJob(jobs[1]);
        session.click("tab-checkpoints");
        QTRY_VERIFY_WITH_TIMEOUT(!framesOf(session, "left-clip").isEmpty(), kPatience);
        const QList<QImage> untrained = framesOf(session, "left-clip");
        bool sawProgress = false;
        connect(&workspace.trials, &Trials::changed, &session.window(),
                [&] { sawProgress |= workspace.trials.progress().fraction.has_value(); });
        // At no strength, the LoRA must give the base model's clip.
        session.find<QDoubleSpinBox>("trial-strength").setValue(0);
        QVERIFY(framesOf(session, "right-clip").isEmpty());
        QCOMPARE(generate(session), "");
        QTRY_VERIFY_WITH_TIMEOUT(!framesOf(session, "right-clip").isEmpty(), kPatience);
        QVERIFY(sawProgress && framesOf(session, "right-clip") == untrained && untrained != previewed);

        session.find<QDoubleSpinBox>("trial-strength").setValue(1);
        session.find<QDoubleSpinBox>("trial-seed").setValue(7);
        QCOMPARE(generate(session), "");
        QTRY_VERIFY_WITH_TIMEOUT(!framesOf(session, "right-clip").isEmpty(), kPatience);
        const QList<QImage> reseeded = framesOf(session, "right-clip");
        QVERIFY(reseeded != previewed);
        photograph(session, "checkpoints");

        session.reopen();
        session.drop(jobs[1]);
        session.click("tab-checkpoints");
        QTRY_VERIFY(session.visible("earlier-trials"));
        const QList<QAction*> earlier = session.find("earlier-trials").findChild<QMenu*>()->actions();
        QCOMPARE(earlier.size(), 2);
        earlier.first()->trigger();
        QTRY_VERIFY_WITH_TIMEOUT(framesOf(session, "right-clip") == reseeded, kPatience);

        session.click("nav-history");
        const QAbstractItemModel& list = *session.find<QAbstractItemView>("jobs").model();
        QTRY_VERIFY_WITH_TIMEOUT(!list.index(0, 0).data(JobHistory::ThumbnailRole).value<QImage>().isNull(), kPatience);
        QCOMPARE(list.index(0, JobHistory::Rate).data().toString(), "9e-3");
        photograph(session, "history");

        // One job holds nothing but Danlu's files. The other holds the user's, and a LoRA that a third job starts from.
        session.clickRow("jobs", 0);
        deleteOpenJob(session);
        QTRY_VERIFY(session.visible("jobs"));
        QVERIFY2(!nameIsTaken(jobs[1]), toLine(visibleFilesIn(jobs[1])).c_str());

        const fs::path outside = scratch.write("outside/keep.txt", "x");
        fs::create_directory_symlink(outside.parent_path(), jobs[0] / "previews/link");
        const std::vector<fs::path> kept{"checkpoints/step-2/adapter.safetensors", "checkpoints/step-4/mine.txt",
                                         "export/adapter.safetensors", "notes.txt", "previews/step-000002-0.mp4"};
        for (const fs::path& name : std::span(kept).subspan(1)) {
            // Of the same size, so that only the contents tell.
            const std::string mine(std::max<std::int64_t>(1, sizeOfFile(jobs[0] / name)), 'x');
            scratch.write("paper-1e-3/" + name.string(), mine);
        }
        session.drop(makeJob(scratch / "third", {{"train.initial_lora", (jobs[0] / kept.front()).string()}}));
        session.drop(jobs[0]);
        photograph(session, "delete",
                   [&] { session.find("job-actions").findChild<QMenu*>()->actions().last()->trigger(); });
        deleteOpenJob(session);
        session.click("close");
        QCOMPARE(toLine(visibleFilesIn(jobs[0])), toLine(kept));
        QVERIFY(fs::exists(jobs[0] / "previews/link/keep.txt") && !session.workspace().history.lists(jobs[0]));
    }

    void aPausedJobGoesOnWithOtherSettingsButIsNotDeletedWhileItRuns() {
        const Scratch scratch;
        Session session;
        Json values = starterJob(1e-3, 100'000);
        values.update({{"train.save_every", 1000}, {"preview.every", 1000}, {"train.schedule", "constant"}});
        session.drop(makeJob(scratch / "job", values));
        const std::shared_ptr<JobMonitor> job = session.workspace().history.open(scratch / "job");
        session.click("resume");
        QCOMPARE(session.failureBefore([&] { return job->progress().step >= 2; }), "");
        session.choose("job-actions", "Delete with its files...");
        const bool wasOffered = session.offers("delete");
        session.click("cancel");
        session.click("stop");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Paused"; }), "");
        QVERIFY(!wasOffered);

        const int paused = job->progress().step;
        photograph(session, "paused", [&] { session.click("change-settings"); });
        session.click("change-settings");
        QVERIFY(!session.offers("save-settings"));
        session.type("train.steps", "1");
        session.click("save-settings");
        QVERIFY(session.text("settings-failure").contains("already trained"));
        session.type("train.steps", QString::number(paused + 1));
        session.type("train.learning_rate", "0.004");
        session.click("save-settings");
        session.click("resume");
        QCOMPARE(finish(session), "");
        QCOMPARE(job->progress().resumedAt, paused);
        QCOMPARE(job->progress().step, paused + 1);
        QCOMPARE(job->progress().learningRate.points().back().value, 0.004);
    }

    void aPersonsOwnJobFileAndLogsAreNotDeleted() {
        Scratch scratch;
        const std::vector<fs::path> theirs{"engine.log", "events.jsonl", "export/adapter.safetensors", "job.toml",
                                           "labels.json"};
        for (const fs::path& name : theirs)
            scratch.write("mine/" + name.string(),
                          name == "job.toml" ? "seed = 1  # Mine\n" : "{\"text\": \"mine\"}\n");
        Session session;
        session.drop(scratch / "mine");
        deleteOpenJob(session);
        session.click("close");
        QCOMPARE(visibleFilesIn(scratch / "mine"), theirs);
    }

    void aVoiceEndsWhereItSpeaksASentence() {
        Scratch scratch;
        for (int index = 0; index < 3; ++index) {
            Sound tone{16'000, std::vector<float>(16'000)};
            for (std::size_t at = 0; at < tone.samples.size(); ++at)
                tone.samples[at] = 0.3 * std::sin(0.02 * (3 + index) * at);
            writeWav(scratch.write("tones/" + std::to_string(index) + ".txt", "the fox").replace_extension(".wav"),
                     tone);
        }
        int played = 0;
        Session session([&](const Sound&) {
            ++played;
            return nullptr;
        });
        const fs::path job =
            makeJob(scratch / "Lu", {{"goal", "voice"},
                                     {"model.path", (sourceFolder() / "tests/golden/cosyvoice/v2").string()},
                                     {"data.path", (scratch / "tones").string()},
                                     {"train.epochs", 2},
                                     {"train.batch", 2},
                                     {"preview.max_tokens", 8},
                                     {"preview.steps", 2},
                                     {"preview.prompts", {"the fox"}}});
        session.drop(job);
        session.click("resume");
        QCOMPARE(finish(session), "");
        QTRY_VERIFY(session.visible("sentence"));
        QVERIFY(session.workspace().history.open(job)->progress().secondPartFrom > 0);
        session.type("sentence", "a red kite");
        QCOMPARE(generate(session, "speak"), "");
        const fs::path first = session.find<SoundPlayer>("speech").file();
        QVERIFY(decodeSound(first).seconds() > 0);
        QTRY_COMPARE_WITH_TIMEOUT(played, 1, kPatience);
        QCOMPARE(generate(session, "speak-again"), "");
        QVERIFY(decodeSound(session.find<SoundPlayer>("speech").file()).samples != decodeSound(first).samples);

        session.reopen();
        session.drop(job);
        session.clickRow("sentences", 1);
        Session::willSaveAs(scratch / "kite.wav");
        session.click("save-speech");
        QVERIFY(haveSameContents(scratch / "kite.wav", first));
        photograph(session, "speak", [&] { session.clickRow("sentences", 0); });
        photograph(session, "voice-overview", [&] { session.click("tab-overview"); });

        deleteOpenJob(session);
        QVERIFY2(!nameIsTaken(job), toLine(visibleFilesIn(job)).c_str());
    }

    void photosBecomeALoraInComfyUi() {
        Scratch scratch;
        for (int index = 0; index < 3; ++index) {
            QImage photo(96, 64, QImage::Format_RGB32);
            photo.fill(QColor::fromHsv(100 * index, 200, 200));
            QPainter(&photo).drawEllipse(20, 10, 40 + index, 40);
            QVERIFY(photo.save(
                toQString(scratch.write("fox/" + std::to_string(index) + ".txt", "a fox").replace_extension(".jpg"))));
        }
        Session session;
        session.drop(scratch / "fox");
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().dataset.usableCount() == 3, kPatience);
        for (const char* button : {"train-on-dataset", "next"}) session.click(button);
        session.drop(sourceFolder() / "tests/golden/zimage/model");
        session.click("variant:Z-Image");
        for (const char* button : {"next", "next", "advanced"}) {
            QCOMPARE(wordsOfVideo(session), "");
            session.click(button);
        }
        for (const auto& [key, text] : {std::pair{"train.steps", "4"},
                                        {"train.learning_rate", "0.02"},
                                        {"train.warmup_steps", "0"},
                                        {"preview.steps", "2"},
                                        {"preview.every", "2"},
                                        {"preview.width", "64"},
                                        {"preview.height", "64"}})
            session.type(key, text);
        for (const char* button : {"next", "start"}) {
            QTRY_VERIFY_WITH_TIMEOUT(session.offers(button), kPatience);
            QCOMPARE(wordsOfVideo(session), "");
            session.click(button);
        }
        QCOMPARE(finish(session), "");

        auto& view = session.find<StillView>("chosen-preview");
        QTRY_VERIFY_WITH_TIMEOUT(!view.picture().isNull() && !view.earlierPicture().isNull(), kPatience);
        QVERIFY(view.picture() != view.earlierPicture() && !session.visible("first-preview"));
        const auto middleWithSliderAt = [&](int x) {
            QTest::mouseClick(&view, Qt::LeftButton, {}, {x, view.frame().center().y()});
            return view.grab(QRect(view.frame().center(), QSize(32, 32))).toImage();
        };
        const QImage after = middleWithSliderAt(view.frame().left());
        QVERIFY(middleWithSliderAt(view.frame().right()) != after);
        QTest::keyClick(&view, Qt::Key_Plus);
        QCOMPARE(view.zoom(), 2.0);
        QTest::keyClick(&view, Qt::Key_Home);
        QVERIFY(middleWithSliderAt(view.frame().left()) == after);
        photograph(session, "image-overview");

        session.click("tab-previews");
        QTRY_VERIFY(session.visible("grid-zoom"));
        session.find<QSlider>("grid-zoom").setValue(240);
        const PreviewGrid& grid = session.find<PreviewGrid>("preview-grid");
        QCOMPARE(grid.rowHeight(0), 240);
        QTRY_VERIFY_WITH_TIMEOUT(!grid.frameAt(grid.currentIndex()).isNull(), kPatience);
        photograph(session, "image-grid");

        for (const char* tab : {"tab-overview", "tab-previews", "tab-charts", "tab-details", "tab-checkpoints"}) {
            session.click(tab);
            QCOMPARE(wordsOfVideo(session), "");
        }
        session.type("trial-prompt", "a fox in snow");
        QCOMPARE(generate(session), "");
        QTRY_VERIFY_WITH_TIMEOUT(!session.find<StillView>("right-clip").picture().isNull(), kPatience);

        makeFolder(scratch / "ComfyUI/models/loras");
        Session::willPick(scratch / "ComfyUI");
        session.click("send-result");
        const JobFolder folder(session.workspace().history.records().at(0).folder);
        QVERIFY(haveSameContents(scratch / "ComfyUI/models/loras/fox-step-4.safetensors",
                                 folder.exported() / "fox.safetensors"));
    }
};

const Suite<ChoosingTests> kChoosingSuite;

}  // namespace danlu::test

#include "choosing_test.moc"
