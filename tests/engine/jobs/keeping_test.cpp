#include <fstream>

#include "base/installation.h"
#include "helpers/training_checks.h"
#include "helpers/voice_job.h"
#include "protocol/results.h"
#include "runner/exporting.h"
#include "runner/training/train_job.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// What took hours of training, or is the user's own, outlives whatever is done to a job.
class KeepingTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    static void makeTextJob(SmallJob& job) {
        fs::copy(goldenFile("text_model"), job.scratch() / "model", fs::copy_options::recursive);
        fs::copy(goldenFile("text_training/chats.jsonl"), job.scratch() / "chats.jsonl");
        job.scratch().write("job.toml", R"(
            output = "out"
            model.path = "model"
            data.path = "chats.jsonl"
            train = { steps = 2, batch = 2, save_every = 1, lora_rank = 4, lora_alpha = 3, learning_rate = 0.01 }
            validation = { share = 0, epochs = 0 }
            parallel.devices = "cpu:1"
            preview.every = 0)");
    }

    static std::vector<int> resumableSteps(const SmallJob& job) {
        const CheckpointStore store{JobFolder(job.output())};
        std::vector<int> steps = store.steps();
        std::erase_if(steps, [&](int step) { return !Checkpoint(store.folderOf(step)).hasState(); });
        return steps;
    }

    static std::int64_t bytesOfStates(const SmallJob& job) {
        std::int64_t bytes = 0;
        for (const fs::path& file : visibleFilesIn(job.output())) {
            if (file.filename() == "state.safetensors") bytes += std::ssize(readFile(job.output() / file));
        }
        return bytes;
    }

    /// A full finetune on a drive of that size, which holds nothing but its states.
    static void trainOnDrive(const SmallJob& job, std::int64_t capacity) {
        JobSetup setup = JobSetup::from(job.settings({"train.method=full", "train.steps=8"}));
        const PoolOptions pool = PoolOptions::forDevices(setup.devices, 1);
        JobChannel channel(job.output(), {}, {});
        runTraining(std::move(setup), pool, channel, {.freeBytes = [&] { return capacity - bytesOfStates(job); }});
    }

private Q_SLOTS:
    static void writingIntoTheExportLeavesTheResult() {
        SmallJob job;
        makeTextJob(job);
        job.train();
        const fs::path kept = job.output() / "results/step-2/adapter_model.safetensors";
        const std::string before = readFile(kept);
        std::ofstream(job.output() / "export/adapter_model.safetensors") << "mine";
        QVERIFY(readFile(kept) == before);
    }

    static void aLoraBesideADamagedStateIsExported() {
        SmallJob job;
        makeTextJob(job);
        job.train();
        fs::resize_file(job.output() / "checkpoints/step-1" / "state.safetensors", 100);
        QCOMPARE(exportJob({job.output(), {}, 1, job.scratch() / "first"}), std::vector{1});
    }

    static void resultsOutliveALostLedgerButAreNotPassedOnUnseen() {
        SmallJob job;
        makeTextJob(job);
        job.train();
        fs::remove(JobFolder(job.output()).ledger());
        job.train({"train.steps=3"});
        QCOMPARE(Ledger::resultsOf(JobFolder(job.output())).size(), 2U);
        fs::remove_all(job.output() / "checkpoints/step-2");
        QCOMPARE(refusal([&] { exportJob({job.output(), {}, 2, job.scratch() / "second"}); }).code,
                 "export.unrecorded");
    }

    static void aJobFileBesideItsCheckpointsAloneIsThatJob() {
        SmallJob job;
        makeTextJob(job);
        job.train();
        const fs::path copy = job.scratch() / "copy";
        makeFolder(copy);
        for (const char* name : {"job.toml", "checkpoints"})
            fs::copy(job.output() / name, copy / name, fs::copy_options::recursive);
        QCOMPARE(JobFile::read(copy / "job.toml").at("output").get<std::string>(), copy.string());
    }

    static void aReleasedJobsDefaultDeletesNoCheckpointAndItsNewOutputIsAskedAbout() {
        SmallJob job;
        makeTextJob(job);
        job.train({"train.method=full", "train.keep_checkpoints=5"});
        const JobFolder folder(job.output());
        QVERIFY(JobFile::read(folder.jobFile()).has("train.keep_checkpoints"));
        // Release 0.1 kept no ledger.
        fs::remove(folder.ledger());
        JobFile released = JobFile::read(folder.jobFile());
        QVERIFY(!released.has("train.keep_checkpoints"));

        released.set("output", (job.scratch() / "second").string());
        writeFileAtomically(folder.jobFile(), released.toToml());
        fs::last_write_time(folder.events(), fs::last_write_time(folder.events()) - std::chrono::hours(1));
        QCOMPARE(refusal([&] { JobFile::read(folder.jobFile()); }).code, "output_ambiguous");
    }

    static void aPrunedLoraExportsAsItsCheckpointDid_data() {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"wan", "hunyuan", "opensora", "voice", "merged"}) QTest::newRow(kind) << kind;
    }

    static void aPrunedLoraExportsAsItsCheckpointDid() {
        QFETCH(const QString, kind);
        SmallJob job;
        Settings settings{"train.steps=2", "train.save_every=1", "train.keep_checkpoints=1",
                          "train.learning_rate=0.01"};
        if (kind == "voice") writeVoiceJob(job.scratch(), 2);
        if (kind == "merged") makeTextJob(job);
        if (kind == "merged") settings.emplace_back("export.form=merged");
        if (kind == "hunyuan" || kind == "opensora")
            settings.push_back("model.path=" + goldenFile(kind.toStdString() + "/model").string());
        job.train(settings);
        const fs::path notes = job.scratch().write("out/checkpoints/step-2/NOTES.txt", "the keeper");
        settings.emplace_back("train.steps=3");
        job.train(settings);
        QCOMPARE(resumableSteps(job), std::vector{3});
        QCOMPARE(readFile(notes), "the keeper");

        exportJob({job.output(), {}, 2, job.scratch() / "again"});
        const fs::path result = job.output() / "results/step-2";
        QCOMPARE(visibleFilesIn(job.scratch() / "again"), visibleFilesIn(result));
        const char* file = kind == "voice" ? "llm.pt" : kind == "merged" ? "model.safetensors" : "adapter.safetensors";
        VERIFY_AT_MOST(distance(loadSafetensors(job.scratch() / "again" / file), loadSafetensors(result / file)), 1e-6);
        QVERIFY(!haveSameContents(result / file, job.output() / "export" / file));
    }

    static void aStateThatIsTheLastCopyOfItsLoraStays() {
        SmallJob job;
        makeTextJob(job);
        job.train();
        fs::remove(job.output() / "checkpoints/step-1/adapter_model.safetensors");
        job.train({"train.steps=3", "train.keep_checkpoints=1"});
        QCOMPARE(resumableSteps(job), (std::vector{3, 1}));
    }

    static void savedLorasAreNotTrainedOverOnceTheStatesAreGone() {
        SmallJob job;
        makeTextJob(job);
        job.train({"train.keep_checkpoints=1"});
        fs::remove(job.output() / "checkpoints/step-2" / "state.safetensors");
        const std::vector<fs::path> before = visibleFilesIn(job.output() / "checkpoints");
        QCOMPARE(refusal([&] { job.train(); }).code, "resume_state_gone");
        QCOMPARE(visibleFilesIn(job.output() / "checkpoints"), before);
    }

    static void anEmptiedJobStartsAgainBesideItsResult() {
        SmallJob job;
        makeTextJob(job);
        job.train();
        const std::string first = readFile(job.output() / "export/adapter_model.safetensors");
        job.train();
        QCOMPARE(Ledger::resultsOf(JobFolder(job.output())).size(), 1U);
        for (const char* folder : {"checkpoints", "results"}) fs::remove_all(job.output() / folder);
        job.train({"seed=7"});
        QCOMPARE(readFile(job.output() / "results/step-2-2/adapter_model.safetensors"), first);
        QVERIFY(readFile(job.output() / "export/adapter_model.safetensors") != first);
    }

    static void anotherFormOfResultLeavesOnlyTheUsersFilesBesideIt() {
        SmallJob job;
        makeTextJob(job);
        job.train({"export.form=merged"});
        job.scratch().write("out/export/README.md", "my card");
        job.scratch().write("out/export/adapter_config.json", "mine");
        job.train();
        const std::vector<fs::path> expected{"README.md", "adapter_config.json", "adapter_config.json.kept",
                                             "adapter_model.safetensors"};
        QCOMPARE(visibleFilesIn(job.output() / "export"), expected);
        QCOMPARE(readFile(job.output() / "export/adapter_config.json.kept"), "mine");
        QCOMPARE(job.column("warning", "code").back(), "file_set_aside");
        QVERIFY(fs::exists(job.output() / "results/step-2/model.safetensors"));
    }

    static void aFullFinetuneKeepsWhatTheDriveHolds() {
        SmallJob roomy;
        makeTextJob(roomy);
        trainOnDrive(roomy, std::int64_t{1} << 40);
        QCOMPARE(resumableSteps(roomy).size(), 8U);
        const std::int64_t each = bytesOfStates(roomy) / 8;

        SmallJob tight;
        makeTextJob(tight);
        QCOMPARE(refusal([&] { trainOnDrive(tight, each * 18 / 10); }).code, "disk_too_small");
        QVERIFY(tight.events("step").empty());
        trainOnDrive(tight, each * 35 / 10);
        QCOMPARE(resumableSteps(tight), (std::vector{8, 7, 6}));
        QCOMPARE(tight.column("warning", "code").back(), "checkpoints_gave_way");
    }

    static void aFullFinetunesResultOutlivesItsCheckpoint() {
        SmallJob job;
        makeTextJob(job);
        job.train({"train.method=full"});
        const std::string first = readFile(job.output() / "export/model.safetensors");
        job.train({"train.method=full", "train.steps=3", "train.keep_checkpoints=1"});
        QVERIFY(!fs::exists(job.output() / "checkpoints/step-2"));
        exportJob({job.output(), {}, 2, job.scratch() / "first"});
        QCOMPARE(readFile(job.scratch() / "first/model.safetensors"), first);
    }

    static void trainingMoreLeavesAnotherJobsBase() {
        SmallJob first;
        makeTextJob(first);
        first.train({"train.method=full"});
        const std::string base = readFile(first.output() / "export/model.safetensors");
        const auto trainOnIt = [&](const SmallJob& job, const std::string& steps) {
            JobFile file = job.settings({"model.path=" + (first.output() / "export").string()});
            pinBaseModel(file);
            const std::string model = file.at("model.path");
            job.train({"model.path=" + model, steps});
            return readFile(fs::path(model) / "model.safetensors");
        };
        SmallJob second;
        makeTextJob(second);
        QCOMPARE(trainOnIt(second, "train.steps=1"), base);
        first.train({"train.method=full", "train.steps=3"});
        QCOMPARE(trainOnIt(second, "train.steps=2"), base);
        SmallJob third;
        makeTextJob(third);
        QCOMPARE(trainOnIt(third, "train.steps=1"), readFile(first.output() / "export/model.safetensors"));
    }

    static void aRunThatCannotHonourItsJobIsRefusedAndRecordsNothing() {
        SmallJob job;
        makeTextJob(job);
        job.train();
        const std::string record = readFile(JobFolder(job.output()).jobFile());
        job.scratch().write("story.txt", "Once there was a green triangle.");
        const std::string lora = "train.initial_lora=out/export/adapter_model.safetensors";
        const std::vector<std::pair<Settings, std::string>> refusals{
            {{"train.learning_rate=0.5"}, "no_steps_left"},
            {{"train.steps=1"}, "already_past_steps"},
            {{"train.steps=3", lora}, "resume_other_initial_lora"},
            {{"train.steps=3", "data.path=story.txt"}, "resume_other_dataset"}};
        for (const auto& entry : refusals) QCOMPARE(refusal([&] { job.train(entry.first); }).code, entry.second);
        const Message rank = refusal([&] { job.train({"train.lora_rank=8", "train.lora_alpha=8"}); });
        QCOMPARE(rank.arguments.at("key"), "train.lora_rank");
        Json config = readJsonFile(job.scratch() / "model/config.json");
        config["rms_norm_eps"] = 0.5;
        job.scratch().write("model/config.json", toLine(config));
        QCOMPARE(refusal([&] { job.train({"train.steps=3"}); }).code, "resume_config_changed");
        QCOMPARE(readFile(JobFolder(job.output()).jobFile()), record);
        QCOMPARE(job.events("finished").size(), 1U);
    }

    static void aMovedDatasetOrABranchOnAnotherGoesOn() {
        SmallJob job;
        job.train({"train.steps=1"});
        fs::rename(job.data(), job.scratch() / "moved");
        job.train({"train.steps=2", "data.path=moved"});
        job.scratch().write("other/e.txt", "a blue square");
        fs::copy(starterDatasetFolder() / "blue_square_up.mp4", job.scratch() / "other/e.mp4");
        QCOMPARE(refusal([&] { job.train({"train.steps=3", "data.path=other"}); }).code, "resume_other_dataset");

        SmallJob branch;
        makeFolder(branch.output());
        fs::copy(job.output() / "checkpoints", branch.output() / "checkpoints", fs::copy_options::recursive);
        branch.train({"train.steps=3", "data.path=" + (job.scratch() / "other").string()});
        QCOMPARE(branch.column("step", "step"), Json({3}));
    }

    static void theInitialLoraMayBeGoneOnResuming() {
        SmallJob job;
        job.scratch().write("start.safetensors",
                            readFile(sourceFolder() / "tests/formats/jobs-1/video/export" / "adapter.safetensors"));
        job.train({"train.steps=1", "train.lora_rank=1", "train.initial_lora=start.safetensors"});
        fs::remove(job.scratch() / "start.safetensors");
        job.train({"train.steps=2", "train.lora_rank=1", "train.initial_lora=start.safetensors"});
        QCOMPARE(job.column("finished", "step"), Json({1, 2}));
    }

    static void aJobInsideItsDatasetTrainsOnNoneOfItsOwnFiles() {
        SmallJob job;
        makeTextJob(job);
        job.scratch().write("texts/story.txt", "Once there was a green triangle.");
        for (const char* steps : {"train.steps=1", "train.steps=2"}) {
            JobFile file =
                job.settings({"output=texts/run", "data.path=texts", "preview.every=1", "preview.max_tokens=2", steps});
            trainJob(
                file, [](const Json& event) { QVERIFY2(event["event"] != "warning", toLine(event).c_str()); }, {},
                false);
        }
    }

    static void aBaseThatIsOverwrittenInMidRunIsNotExported() {
        SmallJob job;
        makeTextJob(job);
        job.listener = [file = job.scratch() / "model/model.safetensors"](const Json& event) {
            if (event["event"] == "step") std::fstream(file).seekp(-4, std::ios::end).write("\0\0\0\0", 4);
        };
        QCOMPARE(failureOf([&] { job.train({"export.form=merged"}); }).code, "model_changed");
        QVERIFY(visibleFilesIn(job.output() / "export").empty() && visibleFilesIn(job.output() / "results").empty());
    }

    static void anUntrainedPartLeavesWithoutItsHeadersPaths() {
        SmallJob job;
        const fs::path model = job.scratch() / "model";
        fs::copy(goldenFile("wan/model"), model, fs::copy_options::recursive);
        const fs::path vae = "vae/diffusion_pytorch_model.safetensors";
        const TensorMap weights = loadSafetensors(model / vae);
        saveSafetensors(model / vae, weights, {{"converted_from", "/home/ann/vae.pth"}});
        job.train({"model.path=" + model.string(), "train.method=full", "train.steps=1"});
        QVERIFY(readFile(job.output() / "export" / vae).find("/home/ann") == std::string::npos);
        QCOMPARE(distance(loadSafetensors(job.output() / "export" / vae), weights), 0);
    }

    static void exportsHoldNoNotesDataOrLocalPaths() {
        SmallJob job;
        makeTextJob(job);
        for (const char* stray : {"notes.txt", "train.json", "trainer_state.json", "LICENSE.txt"})
            job.scratch().write(fs::path("model") / stray, "{}");
        Json config = readJsonFile(job.scratch() / "model/config.json");
        config["_name_or_path"] = (job.scratch() / "earlier").string();
        job.scratch().write("model/config.json", toLine(config));
        job.train();
        exportJob({job.output(), {"export.form=merged"}, {}, job.scratch() / "merged"});
        std::vector<fs::path> expected = visibleFilesIn(goldenFile("text_model"));
        expected.insert(expected.begin(), "LICENSE.txt");
        QCOMPARE(visibleFilesIn(job.scratch() / "merged"), expected);
        for (const fs::path& folder :
             {job.scratch() / "merged", job.output() / "export", job.output() / "checkpoints"}) {
            for (const fs::path& file : visibleFilesIn(folder))
                QVERIFY2(readFile(folder / file).find(job.scratch().path().string()) == std::string::npos,
                         file.c_str());
        }
        QCOMPARE(refusal([&] { exportJob({job.output(), {}, {}, job.scratch() / "model/new"}); }).code,
                 "output_inside_input");
    }
};

const Suite<KeepingTests> kKeepingSuite;

}  // namespace danlu::test

#include "keeping_test.moc"
