#include <QComboBox>
#include <QTest>
#include <cmath>
#include <numbers>

#include "app/format.h"
#include "app/jobs/cleanup/reclaim.h"
#include "app/jobs/job_files.h"
#include "dataset/sound/sound.h"
#include "helpers/fixtures.h"
#include "job/course/first_part.h"
#include "job/course/stars.h"
#include "support/source_folder.h"
#include "support/suite.h"
#include "ui/widgets/sound_player.h"

namespace danlu::test {

/// The whole path with the miniature voice and text models, and the real danlu-cli.
class VoicesAndTextsTests : public QObject {
    Q_OBJECT

    /// Five tones with transcripts, unless DANLU_TEST_RECORDINGS names a folder of real ones.
    static fs::path recordings(Scratch& scratch) {
        if (const QString real = qEnvironmentVariable("DANLU_TEST_RECORDINGS"); !real.isEmpty()) return toPath(real);
        for (int index = 0; index < 5; ++index) {
            Sound tone{16'000, std::vector<float>(16'000 + 2000 * index)};
            for (std::size_t at = 0; at < tone.samples.size(); ++at)
                tone.samples[at] = 0.3 * std::sin(2 * std::numbers::pi * (150 + 40 * index) * at / tone.rate);
            const std::string name = "tones/" + std::to_string(index);
            writeWav(scratch.write(name + ".txt", index % 2 == 0 ? "the fox" : "你好").replace_extension(".wav"), tone);
        }
        return scratch / "tones";
    }

    static void chooseModelAndData(Session& session, const char* goal, const char* model, const fs::path& data) {
        for (const char* button : {"new-job", goal, "next"}) session.click(button);
        session.drop(sourceFolder() / "tests/golden" / model);
        session.click("next");
        session.drop(data);
        for (const char* button : {"next", "advanced"}) session.click(button);
        session.type("parallel.devices", "cpu:2");
        session.type("train.epochs", "2");
        session.type("train.batch", "2");
        session.type("train.learning_rate", "0.02");
        session.type("preview.max_tokens", "8");
    }

    static QString train(Session& session) {
        session.click("next");
        if (!QTest::qWaitFor([&] { return !session.workspace().draft.plan().isWaiting(); }, kPatience))
            return "No plan";
        if (!session.text("plan-verdict").startsWith("It fits. Estimated time for"))
            return session.text("plan-verdict");
        session.click("start");
        return session.failureBefore([&] { return session.text("job-status") == "Finished"; });
    }

    static QString tryPrompt(Session& session, const QString& prompt) {
        session.type("trial-prompt", prompt);
        session.click("generate");
        if (!QTest::qWaitFor([&] { return !session.workspace().trials.isBusy(); }, kPatience)) return "Timed out";
        return session.text("trial-notice");
    }

    static QString awaitExport(Session& session) {
        const Exports::Latest& latest = session.workspace().exports.latest();
        if (!QTest::qWaitFor([&] { return !latest.running; }, kPatience)) return "Timed out";
        return latest.error ? session.text("export-result") : QString();
    }

    static const SoundPlayer& playerIn(const Session& session, const char* view) {
        return dynamic_cast<SoundPlayer&>(*session.find(view).findChild<QWidget*>("sound"));
    }

    static JobFolder onlyFolder(Session& session) {
        return JobFolder(session.workspace().history.records().at(0).folder);
    }

private Q_SLOTS:
    void recordingsBecomeAModelFolder() {
        Scratch scratch;
        const fs::path data = recordings(scratch);
        Session session;
        chooseModelAndData(session, "goal-voice", "cosyvoice/v2", data);
        QVERIFY(session.visible("train.part") && !session.visible("data.frames"));
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().draft.dataset().usableCount() > 0, kPatience);
        const fs::path reference = session.workspace().draft.dataset().items().at(0).path;
        session.drop(reference);
        QCOMPARE(session.text("preview.reference"), toQString(reference));
        session.type("data.speaker", "Lu");
        session.type("preview.prompts", "the fox");
        session.type("preview.steps", "2");
        QCOMPARE(train(session), "");

        QTRY_VERIFY(session.visible("sentence"));
        session.click("tab-overview");
        QTRY_VERIFY(session.text("latest-accuracy").contains("validation"));
        for (const char* view : {"reference", "first-preview", "chosen-preview"})
            QTRY_VERIFY_WITH_TIMEOUT(playerIn(session, view).seconds() > 0, kPatience);
        QVERIFY(std::abs(playerIn(session, "reference").seconds() - decodeSound(reference).seconds()) < 0.01);
        const fs::path result = onlyFolder(session).exported();
        for (const char* file : {"llm.pt", "flow.pt", "hift.pt"}) QVERIFY2(sizeOfFile(result / file) > 0, file);
        QVERIFY(readFile(result / "spk2info.pt").find("Lu") != std::string::npos);

        session.click("tab-checkpoints");
        QTRY_VERIFY(session.visible("trial-prompt"));
        QCOMPARE(tryPrompt(session, "a red kite"), "");
        QVERIFY(decodeSound(playerIn(session, "left-clip").file()).samples !=
                decodeSound(playerIn(session, "right-clip").file()).samples);
        Session::willPick(scratch.path());
        session.click("export-average");
        QCOMPARE(awaitExport(session), "");
        QCOMPARE(session.workspace().exports.latest().steps.size(), 2);
        // Both networks have trained, so the average is of the second, on top of the first.
        const fs::path averaged = session.workspace().exports.latest().folder;
        QVERIFY(readFile(averaged / "flow.pt") != readFile(result / "flow.pt"));
        QVERIFY(readFile(averaged / "llm.pt") == readFile(result / "llm.pt"));
        QVERIFY(!session.visible("follow-up"));

        // The model between the two networks can go, unless a star or another job needs it.
        const JobFolder folder = onlyFolder(session);
        const auto halfway = [&](const std::vector<fs::path>& jobs = {}) { return reclaimableIn(folder, jobs).back(); };
        const CheckpointFolder last(checkpointsOf(folder).rbegin()->second);
        setStarred(last, true);
        QCOMPARE(halfway().bytes, 0);
        setStarred(last, false);
        const fs::path branch =
            scratch.write("branch/job.toml", "model.path = '" + FirstPart::folderIn(folder).string() + "'");
        QCOMPARE(halfway({branch.parent_path()}).bytes, 0);
        const int firstSteps = FirstPart::of(folder).value().step;
        reclaim(folder, halfway());
        QVERIFY(!nameIsTaken(FirstPart::folderIn(folder)));
        QCOMPARE(checkpointsOf(folder).rbegin()->first, firstSteps);
        session.click("tab-speak");
        QTRY_VERIFY(session.visible("sentence"));
        session.type("sentence", "a blue kite");
        session.click("speak");
        QTRY_VERIFY_WITH_TIMEOUT(!session.workspace().trials.isBusy(), kPatience);
        QVERIFY(decodeSound(session.find<SoundPlayer>("speech").file()).seconds() > 0);
    }

    void conversationsBecomeAnAdapterOrAModel_data() {
        QTest::addColumn<bool>("isLora");
        QTest::newRow("LoRA") << true;
        QTest::newRow("full") << false;
    }

    void conversationsBecomeAnAdapterOrAModel() {
        QFETCH(bool, isLora);
        Scratch scratch;
        Session session;
        chooseModelAndData(
            session, "goal-text", "text_model",
            scratch.write("chats.jsonl", readFile(sourceFolder() / "tests/golden/text_training/chats.jsonl")));
        auto& method = session.find<QComboBox>("train.method");
        method.setCurrentIndex(method.findData(isLora ? "lora" : "full"));
        session.type("preview.prompts", "Hello");
        // At a LoRA's rate, the whole model first learns to end every reply at once.
        if (!isLora) session.type("train.learning_rate", "0.005");
        QCOMPARE(train(session), "");
        const JobFolder folder = onlyFolder(session);
        QVERIFY(session.text("latest-accuracy").contains("validation"));
        QVERIFY(session.reply("first-preview") != session.reply("chosen-preview"));
        QVERIFY(fs::exists(folder.exported() / (isLora ? "adapter_model.safetensors" : "model.safetensors")));

        session.click("tab-checkpoints");
        QTRY_VERIFY(session.visible("trial-prompt"));
        session.find<QComboBox>("left-step").setCurrentIndex(1);
        const QString previewed = session.reply("left-clip");
        // Without its previews, the checkpoints must give the same replies anew.
        reclaim(folder, reclaimableIn(folder).at(static_cast<int>(Reclaimable::Kind::Previews)));
        QVERIFY(fs::is_empty(folder.previews()));
        QCOMPARE(tryPrompt(session, "Hello"), "");
        QVERIFY(!previewed.isEmpty());
        QCOMPARE(session.reply("left-clip"), previewed);
        QTRY_COMPARE(std::distance(fs::directory_iterator(folder.trials()), {}), 4);

        Session::willPick(scratch.path());
        isLora ? session.choose("checkpoint-actions", "Export as a merged model...") : session.click("export");
        QCOMPARE(awaitExport(session), "");
        QVERIFY(fs::exists(session.workspace().exports.latest().folder / "model.safetensors"));

        for (const Reclaimable& files : reclaimableIn(folder)) {
            if (files.kind != Reclaimable::Kind::Cache) reclaim(folder, files);
        }
        QVERIFY(fs::is_empty(folder.checkpoints()));
    }

    void theCatalogueOffersTheGoalsModelsAndOtherDataIsRefusedByName() {
        Scratch scratch;
        const ScopedVariable cache("HF_HOME", scratch.path().c_str());
        Session session;
        for (const char* button : {"new-job", "goal-text", "next"}) session.click(button);
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("HuggingFaceTB/SmolLM2-135M-Instruct"), kPatience);
        QVERIFY(!session.visible("Wan-AI/Wan2.1-T2V-1.3B") && !session.visible("model-starter"));
        session.drop(sourceFolder() / "tests/golden/text_model");
        session.click("next");
        session.drop(recordings(scratch));
        QTRY_VERIFY_WITH_TIMEOUT(session.text("dataset-error").contains("holds recordings"), kPatience);
        for (const char* button : {"next", "next"}) session.click(button);
        QTRY_VERIFY_WITH_TIMEOUT(session.text("plan-verdict").contains("holds recordings"), kPatience);
        QVERIFY(!session.offers("start"));
    }
};

const Suite<VoicesAndTextsTests> kVoicesAndTextsSuite;

}  // namespace danlu::test

#include "voices_and_texts_test.moc"
