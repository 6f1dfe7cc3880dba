#include <QAbstractItemView>
#include <QScopeGuard>
#include <QTest>

#include "app/preferences/language.h"
#include "base/installation.h"
#include "helpers/fixtures.h"
#include "support/suite.h"
#include "ui/widgets/clip_player.h"

namespace danlu::test {

/// The whole path of a newcomer, with the real danlu-cli.
class StarterTests : public QObject {
    Q_OBJECT

    static constexpr int kEndless = 100'000;

    static bool shows(const Session& session, const char* player) {
        return session.visible(player) != nullptr && !session.find<ClipPlayer>(player).clip().frames.isEmpty();
    }

    static std::shared_ptr<JobMonitor> onlyJob(Session& session) {
        JobHistory& history = session.workspace().history;
        return history.open(history.records().at(0).folder);
    }

private Q_SLOTS:
    void trainsOnTwoRanksAtStageThreeFromStartPageToHistory() {
        Session session;
        session.click("try-starter");
        session.click("next");
        session.click("next");
        session.click("advanced");
        // The test ends the first run itself, so that no machine is too quick for its stop.
        session.type("train.steps", QString::number(kEndless));
        session.type("parallel.devices", "cpu:2");
        session.type("preview.prompts", "a red circle moving left in paper style");
        session.type("preview.steps", "2");
        session.click("next");
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().draft.plan().isWaiting(), kPatience);
        QVERIFY2(session.offers("start"), qPrintable(session.text("plan-verdict")));
        QCOMPARE(session.text("job-results"), "starter.safetensors");
        session.click("start");

        const JobFolder folder = onlyJob(session)->folder();
        const auto stopEngine = qScopeGuard([&] {
            if (folder.isRunning()) folder.send({Command::Kind::Stop});
            QVERIFY(QTest::qWaitFor([&] { return !folder.isRunning(); }, kPatience));
        });
        const auto progress = [&]() -> const JobProgress& { return onlyJob(session)->progress(); };
        QCOMPARE(session.failureBefore([&] { return progress().step >= 2 && shows(session, "first-preview"); }), "");
        QCOMPARE(progress().plan.value().chosen.stage, 3);
        QCOMPARE(progress().peakBytes.size(), 2);
        QVERIFY(progress().loss.points().back().value > 0);
        QVERIFY(onlyJob(session)->setting("train.method") == "lora");

        session.reopen();
        QCOMPARE(session.text("job-status"), "Running");
        session.click("preview-now");
        QCOMPARE(session.failureBefore([&] { return shows(session, "chosen-preview"); }), "");
        session.click("save-now");
        QCOMPARE(session.failureBefore([&] { return progress().savedStep > 0; }), "");
        session.click("stop");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Paused"; }), "");

        const int stoppedAt = progress().step;
        session.click("resume");
        QCOMPARE(session.failureBefore([&] { return progress().step > stoppedAt; }), "");
        QCOMPARE(progress().resumedAt, stoppedAt);
        session.click("stop");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Paused"; }), "");

        const int last = progress().step + 2;
        onlyJob(session)->amend({{"train.steps", last}});
        session.workspace().queue.submit(folder.root());
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Finished"; }), "");
        QCOMPARE(progress().loss.points().size(), last);
        const fs::path named = folder.root().filename() += ".safetensors";
        QVERIFY2(session.text("job-outcome").contains(named.c_str()), qPrintable(session.text("job-outcome")));
        QVERIFY(readFile(folder.exported() / named) == readFile(folder.exported() / "adapter.safetensors"));

        session.reopen();
        session.click("nav-history");
        const QAbstractItemModel& jobs = *session.find<QAbstractItemView>("jobs").model();
        QCOMPARE(jobs.rowCount(), 1);
        QCOMPARE(jobs.index(0, JobHistory::Status).data().toString(), "Finished");
        session.clickRow("jobs", 0);
        QCOMPARE(session.failureBefore([&] { return shows(session, "chosen-preview"); }), "");
        QCOMPARE(session.text("chosen-preview"), QString("Step %1").arg(last));
        QVERIFY(!fs::is_empty(folder.root() / "tensorboard"));

        session.click("tab-checkpoints");
        QTRY_VERIFY(session.visible("trial-prompt"));
        session.type("trial-prompt", "a blue square moving up");
        QVERIFY(!shows(session, "right-clip"));
        session.click("generate");
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().trials.isBusy(), kPatience);
        QCOMPARE(session.text("trial-notice"), "");
        QTRY_VERIFY_WITH_TIMEOUT(shows(session, "left-clip") && shows(session, "right-clip"), kPatience);
        QVERIFY(session.find<ClipPlayer>("left-clip").clip().frames !=
                session.find<ClipPlayer>("right-clip").clip().frames);

        session.choose("checkpoint-actions", "Branch a new job from here...");
        session.type("train.steps", QString::number(last + 1));
        session.click("next");
        session.click("start");
        QCOMPARE(session.failureBefore([&] { return session.text("job-status") == "Finished"; }), "");
        QCOMPARE(session.workspace().history.rowCount(), 2);
        QCOMPARE(progress().resumedAt, last);
    }

    void aJobThatTheRealPlannerRefusesCannotStart() {
        Session session;
        for (const char* button : {"try-starter", "next", "next", "advanced"}) session.click(button);
        session.type("parallel.devices", "cpu:2x1MiB");
        session.click("next");
        const LivePlan& planning = session.workspace().draft.plan();
        QTRY_VERIFY_WITH_TIMEOUT(!planning.isWaiting(), kPatience);
        QVERIFY(planning.report().value().ranks.at(0).neededBytes > 1 << 20);
        QCOMPARE(session.text("plan-verdict"), say(planning.error().value()));
        QVERIFY(session.visible("start") && !session.offers("start"));
    }

    void aReleasedModelIsPlannedBeforeItIsDownloaded() {
        const Scratch empty;
        const ScopedVariable cache("HF_HOME", empty.path().c_str());
        Session session;
        for (const char* button :
             {"new-job", "goal-motion", "next", "Wan-AI/Wan2.1-T2V-1.3B", "next", "next", "advanced"})
            session.click(button);
        session.type("parallel.devices", "2x24GiB");
        JobDraft& draft = session.workspace().draft;
        const auto activations = [&] {
            if (!QTest::qWaitFor([&] { return !draft.plan().isWaiting(); }, kPatience))
                throw std::runtime_error("No plan");
            return draft.plan().report().value().ranks.at(1).parts.activations;
        };
        session.workspace().draft.form().apply(
            {{"parallel.checkpointing", "full"}, {"parallel.sequence", 1}, {"parallel.micro_batch", 1}});
        const std::int64_t usual = activations();
        QVERIFY2(session.text("plan-verdict").startsWith("It fits"), qPrintable(session.text("plan-verdict")));
        session.type("data.frames", "5");
        QVERIFY(activations() < usual / 2);
        QVERIFY(draft.resolved("goal") == "motion");
        QCOMPARE(session.text("wizard-remark"), "To start, choose a dataset.");
        QVERIFY(!draft.canStart());
    }

    void aDroppedSetupFillsTheWizard() {
        Scratch scratch;
        Session session;
        for (const char* button : {"try-starter", "back"}) session.click(button);
        session.drop(scratch.write(
            "ds.json",
            toLine({{"train_batch_size", 6}, {"zero_optimization", {{"stage", 2}}}, {"sparse_gradients", true}})));
        QTRY_COMPARE_WITH_TIMEOUT(session.text("import-verdict"), "Imported from DeepSpeed.", kPatience);
        QVERIFY(session.text("import-report").contains("sparse_gradients"));
        for (const char* button : {"next", "next", "next", "advanced"}) session.click(button);
        QCOMPARE(session.text("train.batch"), "6");
        QCOMPARE(session.text("parallel.stage"), "2");
        session.click("release-plan");
        QCOMPARE(session.text("parallel.stage"), "");
    }

    void aComponentThatTheEngineCannotFindIsAskedFor() {
        const Scratch scratch;
        const ScopedVariable cache("HF_HUB_CACHE", (scratch / "hub").c_str());
        fs::copy(starterModelFolder(), scratch / "model", fs::copy_options::recursive);
        fs::remove_all(scratch / "model/vae");
        Session session;
        for (const char* button : {"new-job", "next"}) session.click(button);
        session.drop(scratch / "model");
        const ModelInspection& model = session.workspace().draft.model();
        QTRY_VERIFY_WITH_TIMEOUT(!model.isWaiting(), kPatience);
        QVERIFY(model.report() && !model.passed());
        QTRY_VERIFY(session.visible("model.components.vae"));
        QVERIFY(!session.visible("model.components.text_encoder"));
    }

    void aFolderThatIsNoModelIsRefusedInTheEnginesWords() {
        const Scratch empty;
        Session session;
        session.click("new-job");
        session.click("next");
        session.drop(empty.path());
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().draft.model().isWaiting(), kPatience);
        QVERIFY2(session.text("model-verdict").contains(empty.path().c_str()),
                 qPrintable(session.text("model-verdict")));
        QVERIFY(!session.offers("next"));
    }
};

const Suite<StarterTests> kStarterSuite;

}  // namespace danlu::test

#include "starter_test.moc"
