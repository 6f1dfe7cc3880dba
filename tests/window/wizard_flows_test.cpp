#include <QApplication>
#include <QCheckBox>
#include <QComboBox>
#include <QImage>
#include <QLineEdit>
#include <QTest>
#include <cmath>
#include <set>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/history/timetable.h"
#include "base/installation.h"
#include "helpers/comfy_edition.h"
#include "helpers/fixtures.h"
#include "job/course/time_limit.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

/// The wizard's questions and what comes of the answers, with the real danlu-cli.
class WizardFlowTests : public QObject {
    Q_OBJECT

    static const JobForecast& forecastOf(Session& session) {
        const JobDraft& draft = session.workspace().draft;
        if (!QTest::qWaitFor([&] { return !draft.plan().isWaiting() && !draft.model().isWaiting(); }, kPatience) ||
            !draft.plan().fits())
            throw std::runtime_error("No plan: " + session.text("plan-verdict").toStdString());
        return draft.plan().report().value().forecast.value();
    }

    static void pick(const Session& session, const char* name, const QString& beginning) {
        auto& box = session.find<QComboBox>(name);
        const int index = box.findText(beginning, Qt::MatchStartsWith);
        if (index < 0) throw std::runtime_error("The list has no " + beginning.toStdString());
        box.setCurrentIndex(index);
    }

    static void clickAll(const Session& session, std::initializer_list<const char*> buttons) {
        for (const char* button : buttons) session.click(button);
    }

    static fs::path photos(Scratch& scratch) {
        for (int index = 0; index < 3; ++index) {
            QImage photo(96, 64, QImage::Format_RGB32);
            photo.fill(QColor::fromHsv(100 * index, 200, 200));
            fs::path caption = scratch.write("photos/" + std::to_string(index) + ".txt", "a fox");
            photo.save(toQString(caption.replace_extension(".png")));
        }
        return scratch / "photos";
    }

private Q_SLOTS:
    void aFolderOfPhotosBecomesAnImageJob() {
        Scratch scratch;
        Session session;
        session.drop(photos(scratch));
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().dataset.usableCount() == 3, kPatience);
        session.click("train-on-dataset");
        JobDraft& draft = session.workspace().draft;
        QVERIFY(draft.resolved("goal") == "image_style");
        session.click("goal-image_subject");
        session.type("train.trigger_word", "ohwx");
        session.click("next");
        session.drop(sourceFolder() / "tests/golden/zimage/model");
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("variant:Z-Image-Turbo"), kPatience);
        QVERIFY(!session.offers("next"));
        clickAll(session, {"variant:Z-Image", "next", "next", "advanced"});
        QVERIFY(session.visible("data.resolutions"));
        for (const char* name : {"clip-size", "clip-length", "data.frames", "data.fps", "preview.frames"})
            QVERIFY2(!session.visible(name), name);

        session.click("preview-turbo");
        QVERIFY(draft.missingDownloads() == std::vector<std::string>{"Tongyi-MAI/Z-Image-Turbo"});
        session.click("preview-turbo");
        session.type("train.steps", "2");
        session.type("preview.steps", "1");
        session.click("next");
        QCOMPARE(forecastOf(session).items.training, 3);
        QCOMPARE(session.text("job-results"), "photos.safetensors");
        const fs::path output = draft.form().path("output");
        session.click("start");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Finished"; }), "");
        QVERIFY(readFile(output / "export/photos.safetensors").find("ohwx") != std::string::npos);
    }

    void aModelIsRecommendedForTheCardsAndItsExpertsAreAskedAbout() {
        const Scratch empty;
        const ScopedVariable cache("HF_HOME", empty.path().c_str());
        Session session;
        clickAll(session, {"new-job", "goal-subject", "next"});
        pick(session, "plan-card", "RTX 4090 ·");
        JobDraft& draft = session.workspace().draft;
        QCOMPARE(draft.form().devices(), "2xRTX-4090");
        session.click("take-recommended");
        QCOMPARE(session.text("model-title"), "Wan 2.2 T2V A14B");
        QVERIFY(session.text("outlook:Wan-AI/Wan2.2-T2V-A14B").startsWith("Fits · about"));
        QTRY_VERIFY(session.visible("edition:Wan-AI/Wan2.2-T2V-A14B"));
        QVERIFY(session.find<QComboBox>("edition:Wan-AI/Wan2.2-T2V-A14B").currentText().startsWith("fp16 · 64"));

        clickAll(session, {"variant:2.2-T2V-A14B-low-noise", "next", "next"});
        pick(session, "clip-size", "720p");
        pick(session, "clip-length", "2 s");
        QCOMPARE(draft.form().entered("data.height") + ' ' + draft.form().entered("data.frames"), "720 33");
        pick(session, "clip-size", "Automatic");
        session.click("advanced");
        session.type("data.frames", "18");
        std::ignore = forecastOf(session);
        QCOMPARE(session.text("note:data.frames"), "17 frames will train.");
        QVERIFY(!session.visible("data.bucket_config") && !session.visible("model.components.text_encoder_2"));
        session.click("next");
        QCOMPARE(session.text("job-results"), "job_low_noise.safetensors");
        // The machine that is planned for does its own downloading.
        QVERIFY(!session.visible("awaited-download"));
    }

    void theUsualWanDownloadArrivesAndTrains() {
        Scratch scratch;
        const ScopedVariable cache("HF_HOME", scratch.path().c_str());
        ComfyEdition edition(scratch / "hub", "vae/wan_2.1_vae.safetensors");
        Session session;
        session.workspace().preferences.setMirror(QString::fromStdString(edition.address()));
        clickAll(session, {"new-job", "goal-subject", "next", "Wan-AI/Wan2.2-T2V-A14B", "download-model"});
        QTRY_VERIFY_WITH_TIMEOUT(session.text("download-failure").contains("no longer has split_files/vae"), kPatience);
        QVERIFY(edition.takeFetched().empty());

        ComfyEdition whole(scratch / "hub");
        session.workspace().preferences.setMirror(QString::fromStdString(whole.address()));
        session.click("download-model");
        JobDraft& draft = session.workspace().draft;
        QTRY_VERIFY_WITH_TIMEOUT(
            draft.model().passed() || session.workspace().models.failureOf("Wan-AI/Wan2.2-T2V-A14B"), kPatience);
        QVERIFY2(draft.model().passed(), qPrintable(session.text("download-failure")));
        QVERIFY(whole.takeFetched() == (std::set<std::string>{"umt5_xxl_fp16", "wan2.2_t2v_high_noise_14B_fp16",
                                                              "wan2.2_t2v_low_noise_14B_fp16", "wan_2.1_vae"}));
        session.click("next");
        session.drop(photos(scratch));
        clickAll(session, {"next", "advanced"});
        for (const auto& [key, text] :
             {std::pair("train.steps", "2"), {"data.width", "64"}, {"data.height", "64"}, {"preview.every", "0"}})
            session.type(key, text);
        session.click("next");
        std::ignore = forecastOf(session);
        const fs::path output = draft.form().path("output");
        session.click("start");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Finished"; }), "");
        for (const char* file : {"photos_high_noise.safetensors", "photos_low_noise.safetensors"})
            QVERIFY2(fs::exists(output / "export" / file), file);
    }

    void aJobDoesNotStartWithoutTimeOrRoomForItsDownload() {
        Scratch scratch;
        const ScopedVariable cache("HF_HOME", scratch.path().c_str());
        // Every download is as large as the file "bytes" says.
        const ScriptedEngine engine("real='" + (programFolder() / "danlu-cli").string() + R"sh('
            [ "$1" = models ] || exec "$real" "$@"
            "$real" "$@" | sed -E 's/"bytes":[0-9]+/"bytes":'$(cat "$here/bytes")/g)sh");
        writeFileAtomically(engine.file("bytes"), "900000000000000");
        Session session;
        clickAll(session, {"new-job", "goal-text", "next", "HuggingFaceTB/SmolLM2-135M-Instruct", "next"});
        session.drop(scratch.write("notes/one.txt", "The fox went out on a chilly night.").parent_path());
        clickAll(session, {"next", "next"});
        std::ignore = forecastOf(session);
        QVERIFY(!session.offers("start") && session.offers("change-download-place"));
        QVERIFY(session.text("awaited-download").startsWith("The download needs"));

        writeFileAtomically(engine.file("bytes"), "36000000");
        session.workspace().preferences.setDownloadSpeed(10'000);
        session.workspace().models.refresh();
        QTRY_VERIFY_WITH_TIMEOUT(session.offers("start"), kPatience);
        JobDraft& draft = session.workspace().draft;
        QCOMPARE(draft.waitSeconds(), 3600.0);
        for (const auto& [seconds, words] :
             {std::pair(1800, "The download is predicted"), {-60, "The time under Done by"}}) {
            draft.form().enter("train.finish_by", QString::fromStdString(deadlineText(eventTime() + seconds)));
            QVERIFY(session.text("plan-verdict").startsWith(words) && draft.wouldStartTooLate());
        }
    }

    void aPausedJobIsPreviewedOnRequestAndALateOneCanTrainInFull() {
        Scratch scratch;
        Session session;
        session.drop(scratch.write("late/job.toml",
                                   "model.path = 'starter'\ndata.path = 'starter'\nparallel.devices = 'cpu:1'\n"
                                   "preview = { prompts = ['a red square'], steps = 1, every = 9000 }\n"
                                   "train = { steps = 9000, batch = 1, finish_by = '2020-01-01 08:00' }"));
        const std::shared_ptr<JobMonitor> job = session.workspace().history.open(scratch / "late");
        session.click("resume");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("mend-failure"), "Train in full", kPatience);
        session.click("mend-failure");
        QTRY_VERIFY_WITH_TIMEOUT(job->progress().step > 0, kPatience);
        session.click("stop");
        QTRY_COMPARE_WITH_TIMEOUT(job->status(), JobStatus::Stopped, kPatience);
        const Trial owed = Trials::owedBy(*job).value();
        session.click("preview-now");
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().trials.isBusy(), kPatience);
        QVERIFY(owed.step == job->progress().step && Trials::find(*job, owed) && !session.visible("preview-now"));
    }

    void theQualityAndTheDeadlineSetTheLength() {
        Session session;
        clickAll(session, {"try-starter", "next", "next"});
        const std::int64_t usual = forecastOf(session).steps;
        session.type("train.steps", "7");
        QVERIFY(!session.find<QAbstractButton>("quality-balanced").isChecked());
        session.click("quality-best");
        QCOMPARE(forecastOf(session).steps, 2 * usual);
        QVERIFY(session.text("time-quick") != session.text("time-best"));

        session.click("finish-by");
        const auto deadline = static_cast<qint64>(session.workspace().draft.form().deadline().value());
        QCOMPARE(QDateTime::fromSecsSinceEpoch(deadline).time(), QTime(8, 0));
        session.type("train.steps", "90000000");
        QVERIFY(forecastOf(session).heldToTime);
        QVERIFY(session.text("finish-effect").startsWith("Shortened to"));
        QVERIFY(session.text("plan-verdict").contains("Done by leaves only"));

        // A job that has trained already gets as many steps again, however many it has behind it.
        JobDraft& draft = session.workspace().draft;
        const auto fresh = static_cast<double>(forecastOf(session).steps);
        draft.setStepsBehind(static_cast<int>(2 * fresh));
        session.type("train.steps", "99000000");
        QVERIFY(forecastOf(session).heldToTime);
        const double more = draft.estimate().value().steps;
        QVERIFY2(more > 0.5 * fresh && more < 1.5 * fresh, qPrintable(QString::number(more / fresh)));
    }

    void theKeyboardFindsTheChosenModelAndTurnsThePages() {
        Session session;
        session.window().activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&session.window()));
        session.click("try-starter");
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("Wan-AI/Wan2.1-T2V-14B") && session.offers("next"), kPatience);
        session.find("plan-card").setFocus();
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Tab);
        QCOMPARE(QApplication::focusWidget()->objectName(), "model-starter");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Down);
        QCOMPARE(session.workspace().draft.form().path("model.path"), "Wan-AI/Wan2.2-T2V-A14B");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Right, Qt::AltModifier);
        QTRY_VERIFY(session.visible("dataset-summary"));
    }

    void aPlanThatFillsTheCardSaysSo() {
        const ScriptedEngine engine(R"sh(echo '{"fits": true, "stage": 0,
            "ranks": [{"name": "card", "budget_bytes": 24000, "needed_bytes": 23900}]}' | tr -d '\n'; echo)sh");
        Session session;
        session.workspace().draft.form().chooseRelease("maker/model");
        session.window().showWizard(WizardStep::Hardware);
        QTRY_VERIFY2_WITH_TIMEOUT(session.text("plan-verdict").contains("Only 100 B is to spare"),
                                  qPrintable(session.text("plan-verdict")), kPatience);
    }

    void aPlanThatSpendsSpareMemoryOnSpeedAlarmsNobody() {
        const ScriptedEngine engine(R"sh(echo '{"fits": true, "stage": 0, "peak_bytes": [23000],
            "alternatives": [{"fits": true, "stage": 3, "peak_bytes": [9000]}],
            "ranks": [{"name": "card", "budget_bytes": 24000, "needed_bytes": 23900}]}' | tr -d '\n'; echo)sh");
        Session session;
        session.workspace().draft.form().chooseRelease("maker/model");
        session.window().showWizard(WizardStep::Hardware);
        QTRY_VERIFY2_WITH_TIMEOUT(session.text("plan-verdict").contains("fits"),
                                  qPrintable(session.text("plan-verdict")), kPatience);
        QVERIFY(!session.text("plan-verdict").contains("to spare"));
    }

    void aSweepQueuesAGroupWhoseClonesStayAutomatic() {
        Session session;
        clickAll(session, {"try-starter", "next", "next", "advanced"});
        session.type("train.steps", "1");
        session.type("preview.every", "0");
        session.type("train.lora_rank", "2,4");
        session.click("next");
        session.type("job-name", "ranks");
        QTRY_VERIFY_WITH_TIMEOUT(session.text("plan-verdict").startsWith("All 2 jobs fit"), kPatience);
        session.click("start");

        JobHistory& history = session.workspace().history;
        const auto isFinished = [](const JobRecord& record) { return record.status == JobStatus::Finished; };
        QCOMPARE(session.failureBefore([&] { return std::ranges::count_if(history.records(), isFinished) == 2; }), "");
        const JobFolder last(session.workspace().preferences.jobsFolder() / "ranks-rank4");
        QCOMPARE(readSubmission(last).groupTitle, "ranks");
        QCOMPARE(jobsOfGroup(history, readSubmission(last).group).size(), 2);

        JobForm& form = session.workspace().draft.form();
        loadClone(form, *history.open(last.root()));
        session.window().showWizard(WizardStep::Hardware);
        QCOMPARE(session.text("draft-source"), "Clone of ranks-rank4");
        QCOMPARE(session.text("train.lora_rank"), "4");
        QVERIFY(!form.fixes("train.learning_rate") && !form.fixes("train.precision"));
        session.workspace().draft.setupImport().start(last.jobFile());
        QVERIFY(form.fixes("train.lora_rank") && !form.fixes("train.learning_rate"));
    }

    void aJobIsQueuedBeforeItsModelIsDownloaded() {
        Scratch scratch;
        const ScopedVariable cache("HF_HOME", scratch.path().c_str());
        // The real engine plans, and the download never ends.
        const ScriptedEngine engine(R"([ "$1" = download ] && echo "$*" > "$here/call" && exec sleep 600; exec ')" +
                                    (programFolder() / "danlu-cli").string() + R"(' "$@")");
        Session session;
        clickAll(session, {"new-job", "goal-text", "next", "HuggingFaceTB/SmolLM2-135M-Instruct", "next"});
        session.drop(scratch.write("notes/one.txt", "The fox went out on a chilly night.").parent_path());
        clickAll(session, {"next", "next"});
        std::ignore = forecastOf(session);
        QCOMPARE(session.text("start"), "Download and train");
        session.click("start");
        QCOMPARE(session.text("job-status"), "Queued");
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(engine.file("call")), kPatience);
    }

    void aDownloadIsTimedByWhatIsLeftAndByItsSpeed() {
        Scratch scratch;
        const ScopedVariable cache("HF_HOME", scratch.path().c_str());
        const std::string name = "HuggingFaceTB/SmolLM2-135M-Instruct";
        const fs::path repository = "hub/models--HuggingFaceTB--SmolLM2-135M-Instruct";
        scratch.write(repository / "snapshots/12fd25f7/config.json", std::string(300, ' '));
        scratch.write(repository / "snapshots/12fd25f7/onnx/model.onnx", "No download asks for this.");
        scratch.write(repository / "blobs/5af571cb.incomplete", std::string(4000, 'x'));
        const ScriptedEngine engine("[ \"$1\" = download ] || exec '" + (programFolder() / "danlu-cli").string() +
                                    R"sh(' "$@"
            echo '{"event": "progress", "phase": "download", "done": 1000, "total": 73000, "bytes_per_second": 10}'
            exec sleep 600)sh");
        Session session;
        Workspace& workspace = session.workspace();
        workspace.models.refresh();
        QTRY_VERIFY_WITH_TIMEOUT(workspace.models.findRelease(name), kPatience);
        QCOMPARE(workspace.models.bytesToDownload({name}), workspace.models.findRelease(name)->bytes - 4300);

        const JobFolder job(scratch.write("fox/job.toml", "parallel.devices = 'cpu:1'").parent_path());
        writeSubmission(job, {.downloads = {name}});
        workspace.history.open(job.root());
        workspace.queue.submit(job.root());
        QTRY_VERIFY_WITH_TIMEOUT(readSubmission(job).downloadsEnd > 0, kPatience);
        QVERIFY(std::abs(readSubmission(job).downloadsEnd - eventTime() - 7200) < 300);
    }

    void theModelListSaysThatItIsLooking() {
        const ScriptedEngine engine("exec sleep 600");
        Session session;
        clickAll(session, {"new-job", "goal-subject", "next"});
        QTRY_COMPARE(session.text("model-list-notice"), "Looking for models...");
    }

    void modelsOnEveryChosenDiskAreFoundUnderTheirNames() {
        Scratch scratch;
        const ScopedVariable cache("HF_HOME", (scratch / "home").c_str());
        scratch.write("first/models--someone--Shapes/refs/main", "12fd25f7");
        makeFolder(scratch / "first/models--someone--Shapes/snapshots");
        fs::copy(starterModelFolder(), scratch / "first/models--someone--Shapes/snapshots/12fd25f7",
                 fs::copy_options::recursive);
        Session session;
        session.click("nav-models");
        for (const char* disk : {"first", "second"}) {
            makeFolder(scratch / disk);
            Session::willPick(scratch / disk);
            session.click("change-download-place");
        }
        QTRY_COMPARE_WITH_TIMEOUT(session.text("download-place"), formatPath(scratch / "second"), kPatience);
        QCOMPARE(session.text("found:diffusion_pytorch_model.safetensors"), "Shapes");
        session.type("find-model", "https://huggingface.co/someone/Other/tree/main");
        QVERIFY(session.offers("download:someone/Other") && !session.visible("download:Wan-AI/Wan2.1-T2V-1.3B"));

        clickAll(session, {"nav-start", "new-job", "next"});
        session.type("model-path", "someone/Shapes");
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().draft.model().passed(), kPatience);
    }
};

const Suite<WizardFlowTests> kWizardFlowSuite;

}  // namespace danlu::test

#include "wizard_flows_test.moc"
