#include <QAbstractItemView>
#include <QAction>
#include <QComboBox>
#include <QDialog>
#include <QPointer>
#include <QTest>
#include <future>

#include "app/host/diagnostics.h"
#include "app/jobs/cleanup/reclaim.h"
#include "app/jobs/job_files.h"
#include "base/installation.h"
#include "helpers/fixtures.h"
#include "job/safekeeping.h"
#include "protocol/results.h"
#include "support/errors.h"
#include "support/suite.h"
#include "ui/job/previews/preview_grid.h"
#include "ui/widgets/busy_dialog.h"
#include "ui/widgets/chart.h"

namespace danlu::test {

class JobPageTests : public QObject {
    Q_OBJECT

    static void saveCheckpoint(Scratch& scratch, int step) {
        const std::string folder = "job/checkpoints/step-" + std::to_string(step) + "/";
        Json record;
        for (const char* name : {"state.safetensors", "adapter.safetensors"})
            record["files"][name] = contentsChecksum(scratch.write(folder + name, std::to_string(step)));
        scratch.write(folder + "checkpoint.json", toLine(record));
    }

private Q_SLOTS:
    void theBestCheckpointIsMarkedAndChartsExport() {
        Scratch scratch;
        WrittenJob job(scratch / "job", 4);
        job.start(0);
        for (int step = 1; step <= 4; ++step) {
            job.step(step, 0.5);
            job.write("validation", {{"step", step}, {"loss", std::array{0.1, 0.3, 0.4, 0.5}.at(step - 1)}});
        }
        for (const int step : {2, 4}) saveCheckpoint(scratch, step);
        Session session;
        session.drop(job.folder().root());
        session.click("tab-charts");
        QTRY_VERIFY(session.visible("norm-chart"));
        QCOMPARE(session.find<QWidget>("time-split").accessibleName(), "Compute 75%\nTransfers 20%\nData waits 5%");
        const Chart& chart = session.find<Chart>("loss-chart");
        QCOMPARE(chart.marks().at(0).step, 2);
        chart.save(scratch / "loss.csv");
        QVERIFY(readFile(scratch / "loss.csv").ends_with("\n3,0.5,0.5,0.4\n4,0.5,0.5,0.5\n"));
        chart.save(scratch / "loss.png");
        QCOMPARE(QImage((scratch / "loss.png").c_str()).size(), QSize(1600, 800));
    }

    void theAxisOfAnAccuracyStaysBetweenNoneAndAll_data() {
        QTest::addColumn<double>("first");
        QTest::addColumn<double>("second");
        QTest::newRow("none") << 0.0 << 0.0;
        QTest::newRow("rising") << 0.0 << 1.0;
        QTest::newRow("all") << 1.0 << 1.0;
    }

    void theAxisOfAnAccuracyStaysBetweenNoneAndAll() {
        QFETCH(double, first);
        QFETCH(double, second);
        Scratch scratch;
        WrittenJob job(scratch / "job", 4);
        scratch.write("job/job.toml", "goal = 'text'");
        job.start(0);
        job.write("step", {{"step", 1}, {"loss", 1}, {"accuracy", first}});
        job.write("step", {{"step", 2}, {"loss", 1}, {"accuracy", second}});
        Session session;
        session.drop(job.folder().root());
        QTRY_VERIFY(session.visible("accuracy-chart"));
        const auto [lower, upper] = session.find<Chart>("accuracy-chart").valueRange();
        QVERIFY(lower >= 0 && lower <= first && lower < upper);
        QCOMPARE(upper, 1.0);
    }

    void aFailureOffersItsRemedy() {
        const Scratch scratch;
        const ScriptedEngine engine(R"(cp "$2" "$here/partial" && mv "$here/partial" "$here/launched.toml")");
        WrittenJob job(scratch / "job", 4);
        job.start(0);
        const Json advice{{"settings", {{"data.frames", 17}}}, {"reason", Message{"plan.fewer_frames"}}};
        job.write("plan", {{"fits", false}, {"advice", Json::array({advice})}});
        job.write("error", Message{"nothing_fits", {{"needed", 9}, {"budget", 8}}});
        job.die();
        Session session;
        session.drop(job.folder().root());
        QVERIFY(session.text("mend-failure").endsWith("17") && session.offers("show-log"));
        session.click("mend-failure");
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(engine.file("launched.toml")), kPatience);
        QVERIFY(JobFile::read(engine.file("launched.toml")).at("data.frames") == 17);
    }

    void promptsChangeInARunningJobAndAtRestAndACloneKeepsThem() {
        const Scratch scratch;
        const ScriptedEngine engine("echo '{}'");
        WrittenJob job(scratch / "job", 4);
        job.start(0);
        Session session;
        session.drop(job.folder().root());
        session.click("tab-previews");
        Session::willType("a cat\n\na dog");
        session.click("change-prompts");
        QCOMPARE(job.folder().takeCommands().at(0).prompts, (std::vector<std::string>{"a cat", "a dog"}));
        job.die();
        QTRY_VERIFY_WITH_TIMEOUT(session.offers("resume"), kPatience);
        Session::willType("a bird");
        session.click("change-prompts");
        session.choose("job-actions", "Clone as a new job...");
        QCOMPARE(session.find("preview.prompts").property("plainText").toString(), "a bird");
    }

    void aTurnedValidationLeadsToTheBestCheckpointAndItsExport() {
        Scratch scratch;
        const ScriptedEngine engine(
            R"(echo "$@" > "$here/asked"; mkdir "$4"; touch "$4/x"; echo '{"steps": [1, 2, 3]}')");
        WrittenJob job(scratch / "job", 9);
        scratch.write("job/job.toml", "goal = 'text'");
        job.start(0);
        for (int step = 1; step <= 4; ++step) {
            job.write("step", {{"step", step}, {"loss", 1}, {"accuracy", 0.25}});
            job.write("validation",
                      {{"step", step}, {"loss", std::array{0.3, 0.1, 0.4, 0.5}.at(step - 1)}, {"accuracy", 0.125}});
            const std::string path = "previews/" + std::to_string(step) + ".txt";
            scratch.write("job/" + path, "<b>reply</b> " + std::to_string(step));
            job.write("preview", {{"step", step}, {"path", path}, {"prompt", "hello"}, {"medium", "text"}});
            saveCheckpoint(scratch, step);
        }
        job.write("warning", Message{"validation_turned", {{"step", 4}, {"best_step", 2}}});
        Session session;
        session.drop(job.folder().root());
        QCOMPARE(session.text("latest-accuracy"), "smoothed 25% · validation 12.5%");
        QCOMPARE(session.reply("chosen-preview"), "<b>reply</b> 4");
        session.click("mend-warning");
        QTRY_COMPARE(session.reply("left-clip"), "<b>reply</b> 2");
        QCOMPARE(session.reply("right-clip"), "<b>reply</b> 4");

        const auto exportWith = [&](const char* button) {
            Session::willPick(scratch.path());
            session.click(button);
            if (!QTest::qWaitFor([&] { return session.offers("show-exported"); }, kPatience)) return std::string();
            return readFile(engine.file("asked"));
        };
        const std::string start = "export " + (scratch / "job").string() + " --output " + (scratch / "job-").string();
        QCOMPARE(exportWith("export"), start + "step-2 --step 2 --json\n");
        QCOMPARE(exportWith("export"), start + "step-2-2 --step 2 --json\n");
        QCOMPARE(exportWith("export-average"),
                 start + "average --set export.from=average --set export.best=3 --json\n");
        QVERIFY(session.text("export-result").contains("1, 2, 3"));
    }

    void theGridPlaysEveryPromptAtEveryStep() {
        const Scratch scratch;
        WrittenJob job(scratch / "job", 30);
        job.start(0);
        for (const int step : {0, 10}) {
            for (const int prompt : {0, 1}) job.preview(step, prompt, (10 * step) + (50 * prompt));
        }
        Session session;
        session.drop(job.folder().root());
        session.click("tab-previews");
        QTRY_VERIFY(session.visible("preview-grid"));
        const PreviewGrid& grid = session.find<PreviewGrid>("preview-grid");
        const auto level = [&](int row, int column) {
            const QImage frame = grid.frameAt(grid.model()->index(row, column));
            return frame.isNull() ? -1 : (qGray(frame.pixel(8, 8)) + 25) / 50 * 50;
        };
        QTRY_COMPARE_WITH_TIMEOUT(level(1, 0), 50, kPatience);
        QTRY_COMPARE_WITH_TIMEOUT(level(0, 1), 100, kPatience);
    }

    void aCheckpointGoesToComfyWithoutReplacingAFile() {
        Scratch scratch;
        const WrittenJob job(scratch / "job", 30);
        saveCheckpoint(scratch, 20);
        scratch.write("ComfyUI/models/loras/a_b-step-20.safetensors", "theirs");
        Session session;
        session.workspace().preferences.setLoraFolder(loraFolderIn(scratch / "ComfyUI"));
        session.drop(job.folder().root());
        session.workspace().history.setLabels(job.folder().root(), "a/b", "");
        session.click("tab-checkpoints");
        session.click("to-comfy");
        QCOMPARE(readFile(scratch / "ComfyUI/models/loras/a_b-step-20.safetensors"), "theirs");
        QCOMPARE(readFile(scratch / "ComfyUI/models/loras/a_b-step-20-2.safetensors"), "20");
    }

    void reclaimingDeletesOnlyWhatDanluWroteAndWasTicked() {
        Scratch scratch;
        WrittenJob job(scratch / "job", 30);
        for (const int step : {10, 20, 100}) saveCheckpoint(scratch, step);
        const std::vector<fs::path> kept{scratch.write("job/checkpoints/step-10/mine.txt", "x"),
                                         scratch.write("job/previews/best.mp4", "x"),
                                         scratch.write("job/export/adapter.safetensors", "x"),
                                         scratch.write("elsewhere/checkpoint.json", "x"),
                                         job.folder().checkpoints() / "step-100/state.safetensors",
                                         job.folder().checkpoints() / "step-20/adapter.safetensors",
                                         scratch.write("job/previews/step-000020-0.mp4", "x")};
        fs::create_directory_symlink(scratch / "elsewhere", job.folder().checkpoints() / "step-5");
        const fs::path preview = scratch.write("job/previews/step-000010-0.mp4", "x");
        job.start(0);
        job.write("preview", {{"step", 10}, {"path", "previews/step-000010-0.mp4"}});
        QCOMPARE(refusal([&] { reclaim(job.folder(), reclaimableIn(job.folder()).front()); }).code, "job_running");
        job.die();

        Session session;
        session.drop(job.folder().root());
        session.choose("job-actions", "Free up space...");
        QVERIFY(session.visible("reclaim") && !session.offers("reclaim"));
        for (const char* button : {"reclaim-0", "reclaim-2", "reclaim"}) session.click(button);
        for (const fs::path& file : kept) QVERIFY2(fs::exists(file), file.c_str());
        QVERIFY(!fs::exists(preview) && !fs::exists(job.folder().checkpoints() / "step-20/state.safetensors"));
        QVERIFY(!fs::exists(job.folder().checkpoints() / "step-10/state.safetensors"));

        const fs::path edited = scratch.write("job/checkpoints/step-10/adapter.safetensors", "resized");
        session.choose("job-actions", "Free up space...");
        for (const char* button : {"reclaim-4", "reclaim"}) session.click(button);
        QVERIFY(fs::exists(edited) && !fs::exists(job.folder().checkpoints() / "step-20"));
    }

    void earlierResultsCanBeExportedAndAreKeptForJobsThatBuildOnThem() {
        Scratch scratch;
        const WrittenJob job(scratch / "job", 30);
        for (const std::vector<int>& steps : {std::vector{10}, {10, 20}, {30}}) {
            publishResult(job.folder(), steps.back(), steps, [&](const fs::path& folder) {
                writeFileAtomically(folder / "adapter.safetensors", toLine(steps));
            });
        }
        Session session;
        session.workspace().preferences.setLoraFolder(scratch / "loras");
        session.drop(job.folder().root());
        session.click("tab-checkpoints");
        QTRY_VERIFY(session.visible("left-step"));
        auto& steps = session.find<QComboBox>("left-step");
        QCOMPARE(steps.currentText(), "Base model");
        for (const char* title : {"Step 10 (finished", "Average of steps"}) {
            steps.setCurrentIndex(steps.findText(title, Qt::MatchStartsWith));
            session.click("to-comfy");
        }
        QCOMPARE(readFile(scratch / "loras/job-step-10.safetensors"), "[10]");
        QCOMPARE(readFile(scratch / "loras/job-average.safetensors"), "[10,20]");

        scratch.write("second/job.toml", R"(model.path = "../job/results/step-10")");
        const std::vector<fs::path> offered = reclaimableIn(job.folder(), {scratch / "second"})
                                                  .at(static_cast<int>(Reclaimable::Kind::EarlierResults))
                                                  .files;
        QCOMPARE(offered, std::vector{job.folder().results() / "average-at-step-20/adapter.safetensors"});
    }

    void mergingIsOfferedOnlyForAStepThatHasItsCheckpoint() {
        Scratch scratch;
        const WrittenJob job(scratch / "job", 30);
        scratch.write("job/job.toml", "goal = 'text'");
        for (const std::vector<int>& steps : {std::vector{10}, {10, 20}, {30}}) {
            publishResult(job.folder(), steps.back(), steps, [&](const fs::path& folder) {
                writeFileAtomically(folder / "adapter_model.safetensors", toLine(steps));
            });
        }
        for (const int step : {20, 30}) saveCheckpoint(scratch, step);
        Session session;
        session.drop(job.folder().root());
        session.click("tab-checkpoints");
        QTRY_VERIFY(session.visible("left-step"));
        auto& steps = session.find<QComboBox>("left-step");
        const auto offersMerging = [&](const char* title) {
            steps.setCurrentIndex(steps.findText(title, Qt::MatchStartsWith));
            if (steps.currentIndex() < 0) throw std::runtime_error(std::string("The list has no ") + title);
            return std::ranges::any_of(
                session.find("checkpoint-actions").findChildren<QAction*>(),
                [](const QAction* action) { return action->isVisible() && action->text().contains("merged"); });
        };
        QVERIFY(offersMerging("Step 20"));
        QVERIFY(!offersMerging("Average of steps"));
        QVERIFY(offersMerging("Step 30 (finished"));
        QVERIFY(!offersMerging("Step 10 (finished"));
    }

    void aJobWithoutItsCheckpointsIsNotStartedOverItsResult() {
        Scratch scratch;
        WrittenJob job(scratch / "job", 30);
        job.start(0);
        saveCheckpoint(scratch, 20);
        job.write("checkpoint", {{"step", 20}, {"path", "checkpoints/step-20"}});
        job.die();
        Session session;
        session.drop(job.folder().root());
        QVERIFY(session.offers("resume"));
        session.choose("job-actions", "Free up space...");
        for (const char* button : {"reclaim-1", "reclaim"}) session.click(button);
        QTRY_COMPARE(session.text("mend-failure"), "Clone as a new job...");
        QVERIFY(!session.visible("resume"));
        QCOMPARE(refusal([&] { session.workspace().queue.submit(job.folder().root()); }).code, "checkpoints_deleted");
    }

    void aPageOutlivesTheDialogThatItWaitsFor() {
        const Scratch scratch;
        Session session;
        session.drop(WrittenJob(scratch / "job", 30).folder().root());
        const QPointer<QWidget> onOldPage = session.visible("job-status");
        std::promise<void> looked;
        bool wasThere = false;
        QTimer::singleShot(0, this, [&] {
            session.window().showPage(Page::Job);
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
            wasThere = onOldPage && session.visible("busy-dialog");
            looked.set_value();
        });
        const auto failLate = [&] {
            looked.get_future().wait();
            throw InputError("checkpoints_deleted");
        };
        QCOMPARE(refusal([&] { copyWithDialog(&session.window(), failLate); }).code, "checkpoints_deleted");
        QVERIFY(wasThere);
        QTRY_VERIFY(!onOldPage);
    }

    void diagnosticsHoldNoneOfTheUsersWords() {
        Scratch scratch;
        WrittenJob job(scratch / "job", 30);
        scratch.write("job/job.toml",
                      "[data]\npath = '/private'\n[train]\nlora_rank = 77\n[preview]\nprompts = ['private']\n");
        job.start(0);
        job.write("preview", {{"step", 0}, {"prompt", "private"}, {"path", "private"}, {"width", 1}, {"height", 1}});
        job.write("warning", Message{"step_not_finite", {{"step", 3}, {"samples", Json::array({"private.mp4"})}}});
        job.write("error", Message{"unexpected", {{"detail", "CUDA error with hf_private at /home/private file.mp4"}}});
        LocalHost host;
        const std::string report = diagnosticsOf(JobMonitor(host, job.folder().root()), detectMachine());
        QVERIFY2(report.find("private") == std::string::npos, report.c_str());
        for (const char* useful : {"CUDA error", "step_not_finite", "77"})
            QVERIFY2(report.find(useful) != std::string::npos, useful);
    }

    void diagnosticsAreSavedThoughTheUserLeavesThePage() {
        const Scratch scratch;
        const fs::path file = scratch / "report.json";
        Session session;
        session.drop(WrittenJob(scratch / "job", 30).folder().root());
        const QPointer<QWidget> onOldPage = session.visible("job-status");
        Session::willSaveAs(file);
        session.choose("job-actions", "Save diagnostics...");
        QVERIFY(readJsonFile(file).contains("settings"));

        fs::remove(file);
        session.window().showPage(Page::History);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        QVERIFY(!onOldPage);
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(file), kPatience);
        QVERIFY(readJsonFile(file).at("ram_bytes") > 0);
    }

    void jobsAreRenamedFoundByTheirNotesAndCompared() {
        Scratch scratch;
        Session session;
        for (const std::string rank : {"8", "64"})
            session.drop(scratch.write("r" + rank + "/job.toml", "seed = 1\n[train]\nlora_rank = " + rank));
        session.click("tab-details");
        QTRY_VERIFY(session.visible("job-title"));
        session.type("job-title", "Wide");
        session.type("job-notes", "sharper fur");
        session.click("nav-history");
        QCOMPARE(session.text("nav-job"), "Wide");
        const auto& jobs = session.find<QAbstractItemView>("jobs");
        session.type("search", "FUR");
        QCOMPARE(jobs.model()->rowCount(), 1);
        session.type("search", "");
        QCoreApplication::processEvents();
        for (const int row : {0, 1})
            QTest::mouseClick(jobs.viewport(), Qt::LeftButton, {},
                              {20, jobs.visualRect(jobs.model()->index(row, 0)).center().y()});
        session.click("compare");
        QTRY_VERIFY(session.text("job-0-facts").endsWith("64"));
        session.click("tab-curves");
        QTRY_COMPARE(session.text("train.lora_rank"), "64");
        QVERIFY(!session.visible("seed"));

        session.click("back");
        session.workspace().history.forget(scratch / "r64");
        QVERIFY(!session.offers("compare") && !session.visible("nav-job"));
    }

    void everyControlHasANameAndTakesTheKeyboard() {
        Scratch scratch;
        const ScriptedEngine engine(R"(echo '{"complete": true, "fits": true}')");
        WrittenJob job(scratch / "job", 30);
        job.preview(0, 0, 0);
        saveCheckpoint(scratch, 20);
        Session session;
        session.drop(job.folder().root());
        for (const char* page : {"tab-overview", "tab-previews", "tab-checkpoints", "tab-charts", "tab-details",
                                 "nav-history", "nav-settings", "nav-help", "nav-start", "try-starter", "back", "next",
                                 "next", "next", "advanced", "next"}) {
            session.click(page);
            QCoreApplication::processEvents();
            for (const QWidget* widget : session.window().findChildren<QWidget*>()) {
                const bool isButton = widget->inherits("QAbstractButton");
                const bool isPart = widget->parentWidget()->inherits("QAbstractItemView") ||
                                    widget->parentWidget()->inherits("QAbstractSpinBox") ||
                                    widget->parentWidget()->inherits("QComboBox");
                const bool takesKeys = (widget->focusPolicy() & Qt::TabFocus) != 0;
                if (!widget->isVisible() || isPart || (!isButton && !takesKeys)) continue;
                const QString name =
                    widget->accessibleName() + (isButton ? widget->property("text").toString() : QString());
                // In a group of options, the tab key goes to the chosen one, and the arrow keys to the rest.
                QVERIFY2(
                    !name.isEmpty() && (takesKeys || widget->property("checkable").toBool()),
                    qPrintable(QString(page) + ": " + widget->metaObject()->className() + ' ' + widget->objectName()));
            }
        }
    }
};

const Suite<JobPageTests> kJobPageSuite;

}  // namespace danlu::test

#include "job_page_test.moc"
