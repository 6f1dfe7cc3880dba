#include "helpers/plan_checks.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "helpers/voice_job.h"
#include "helpers/weight_fixtures.h"
#include "importers/import.h"
#include "models/api/voice_model.h"
#include "models/catalogue.h"
#include "runner/sampling.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/suite.h"
#include "tasks/speech/voices.h"

namespace danlu::test {

/// Whole jobs on the miniature CosyVoice models, and plans for the released ones.
class CosyVoiceJobsTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    Scratch m_hub;
    ScopedVariable m_cache{"HF_HUB_CACHE", m_hub.path().c_str()};

    static void trainSimulated(const SmallJob& job, Settings settings, const Settings& plan, int ranks) {
        settings.insert(settings.end(), plan.begin(), plan.end());
        settings.push_back(c10::str("parallel.devices=cpu:", ranks));
        job.train(settings, [&](JobSetup&, PoolOptions& pool) { pool = simulatedRanks(ranks); });
    }

    static double distanceOf(const Json& values, const Json& reference) {
        const auto tensorOf = [](const Json& list) {
            return TensorMap{{"", at::tensor(list.get<std::vector<double>>())}};
        };
        return distance(tensorOf(values), tensorOf(reference));
    }

    static void addNetworks(const std::vector<std::pair<int, const char*>>& networks) {
        QTest::addColumn<int>("version");
        QTest::addColumn<QString>("part");
        for (const auto& [version, part] : networks) QTest::addRow("%d %s", version, part) << version << part;
    }

private Q_SLOTS:
    static void theExportSpeaksAsTheLastPreviewDid_data() { addNetworks({{1, "flow"}, {2, "llm"}}); }

    /// The previews ran the LoRA beside sharded weights, and the export has it merged.
    static void theExportSpeaksAsTheLastPreviewDid() {
        QFETCH(const int, version);
        QFETCH(const QString, part);
        SmallJob job;
        writeVoiceJob(job.scratch(), version, 0.5);
        const std::string reference = job.scratch() / "voices/1.wav";
        trainSimulated(
            job,
            {"train.part=" + part.toStdString(), "train.steps=2", "train.learning_rate=0.03", "preview.every=2",
             "preview.prompts=['The 2 foxes']", "preview.reference=" + reference, "preview.reference_text=the fox"},
            {"parallel.stage=3"}, 2);
        QCOMPARE(job.column("warning", "message"), Json::array());
        const auto heardIn = [](const fs::path& file) { return at::tensor(decodeSound(file).samples); };
        const Json previews = job.column("preview", "path");
        const Tensor last = heardIn(job.output() / previews.back().get<std::string>());
        QVERIFY(largestError(heardIn(job.output() / previews.front().get<std::string>()), last) > 0.01);

        const fs::path spoken = job.scratch() / "spoken.wav";
        const Json report = askCommandLine({"sample", job.output() / "export", "--prompt", "The 2 foxes", "--reference",
                                            reference, "--reference-text", "the fox", "--max-tokens", "8", "--steps",
                                            "2", "--seed", "42", "--devices", "cpu", "--output", spoken});
        QVERIFY2(!report.contains("error"), report.dump().c_str());
        VERIFY_AT_MOST(largestError(heardIn(spoken), last), 0.002);
        QVERIFY(voiceModel(*openModel({job.output() / "export"})).voices().contains("小丹"));

        // A checkpoint brings its job's speakers, and says which network its LoRA is for.
        const Json adapted = askCommandLine({"sample", goldenFile(c10::str("cosyvoice/v", version)), "--lora",
                                             job.output() / "checkpoints/step-2", "--speaker", "小丹", "--prompt",
                                             "fox", "--max-tokens", "8", "--steps", "1", "--output", spoken});
        QVERIFY2(adapted.contains("seconds"), adapted.dump().c_str());
        for (const Json& found : askCommandLine({"models", job.output() / "export"}).value("found", Json()))
            QCOMPARE(found.at("family"), Json("cosyvoice"));
    }

    static void anExportHoldsOnlyTheRecordingThatWasChosen() {
        SmallJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        const auto exportedWith = [&](const Settings& settings) {
            Settings all{"train.steps=1", "parallel.devices=cpu:1"};
            all.insert(all.end(), settings.begin(), settings.end());
            fs::remove_all(job.output());
            job.train(all);
            return voiceModel(*openModel({job.output() / "export"})).voices();
        };
        for (const auto& [name, voice] : exportedWith({})) QVERIFY2(voice.reference.empty(), name.c_str());
        const Voices chosen = exportedWith({"export.reference=voices/0.wav"});
        // Half a second, at 25 tokens a second.
        VERIFY_AT_MOST(std::abs(static_cast<double>(chosen.at("小丹").reference.at("speech_tokens").numel()) - 12.5),
                       0.5);
        QVERIFY(chosen.at("Lu").reference.empty());
        QCOMPARE(refusal([&] { return exportedWith({"export.reference=job.toml"}); }).code, "export.reference_unknown");
    }

    /// From a job on the list "0.wav|小丹|zh|你好", "1.wav|Lu|en|the fox". Each recording is half a second long.
    static void voicesOfFormatOneOpenWhole() {
        const Voices voices = loadVoices(sourceFolder() / "tests/formats/voices-1.safetensors");
        QCOMPARE(voices.size(), 2U);
        QCOMPARE(voices.at("小丹").transcript, "你好");
        const Voice& voice = voices.at("Lu");
        QCOMPARE(voice.transcript, "the fox");
        QVERIFY(voice.vector.equal(voice.reference.at(kSpeakerVector)));
        QCOMPARE(voice.reference.at("mel").size(0), 2 * voice.reference.at("speech_tokens").size(0));
    }

    static void aDamagedEncoderIsNotBlamedOnTheRecordings() {
        SmallJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        fs::copy(goldenFile("cosyvoice/v2"), job.scratch() / "model", fs::copy_options::recursive);
        job.scratch().write("model/campplus.onnx", "cut off");
        QCOMPARE(failureOf([&] { job.train({"model.path=model"}); }).code, "onnx.unusable");
        QCOMPARE(job.column("warning", "code"), Json::array());
    }

    /// Under these settings the makers' trainer fails after its first epoch's validation.
    static void anImportedStageThreeSetupRunsForSeveralEpochs() {
        constexpr const char* kSetup = R"({
            "train_micro_batch_size_per_gpu": 1, "gradient_accumulation_steps": 1, "gradient_clipping": 5,
            "optimizer": {"type": "AdamW", "params": {"lr": 0.001, "weight_decay": 0.0001}},
            "fp16": {"enabled": false}, "bfloat16": {"enabled": false},
            "zero_optimization": {"stage": 3, "offload_param": {"device": "cpu"}, "offload_optimizer": {"device": "cpu"}}})";
        const ImportedSetup imported =
            importSetup({"stage3.json", [](const fs::path&) { return kSetup; }, [] { return 4; }});
        Settings settings{"train.method=full", "train.epochs=3", "validation.samples=2", "preview.every=100"};
        for (const auto& [key, value] : imported.job.values().items()) settings.push_back(key + "=" + value.dump());
        SmallJob sharded;
        SmallJob plain;
        for (SmallJob* job : {&sharded, &plain}) writeVoiceJob(job->scratch(), 1, 0.5);
        trainSimulated(sharded, settings, {}, 4);
        trainSimulated(plain, settings, {"parallel.stage=0", "parallel.offload=[]", "preview.every=0"}, 1);

        const Json plan = sharded.events("plan").at(0);
        QCOMPARE(plan.at("stage"), 3);
        QCOMPARE(plan.at("offload").size(), 2U);
        QCOMPARE(sharded.column("warning", "message"), plain.column("warning", "message"));
        QCOMPARE(sharded.events("validation").size(), 4U);
        QCOMPARE(sharded.events("preview").size(), 4U);
        QCOMPARE(sharded.events("checkpoint").size(), 3U);
        for (const char* key : {"loss", "accuracy"})
            VERIFY_AT_MOST(distanceOf(sharded.column("validation", key), plain.column("validation", key)),
                           kParityTolerance);
        const int steps = plain.column("step", "step").back();
        VERIFY_AT_MOST(distance(sharded.state(steps), plain.state(steps)), kParityTolerance);
    }

    static void fullFinetunesGetAPlanOnFourGtx1080Ti_data() { addNetworks({{1, "llm"}, {1, "flow"}, {2, "llm"}}); }

    static void fullFinetunesGetAPlanOnFourGtx1080Ti() {
        QFETCH(const int, version);
        QFETCH(const QString, part);
        const Json plan = planByName({c10::str("model.path=FunAudioLLM/CosyVoice", version == 1 ? "-300M" : "2-0.5B"),
                                      "train.part=" + part.toStdString(), "train.method=full",
                                      "parallel.devices=4xGTX1080Ti", "parallel.host_memory=64GiB"});
        QCOMPARE(plan.at("fits"), true);
        QCOMPARE(plan.at("precision"), "fp32");
        QCOMPARE(plan.at("optimizer"), "adamw");
        VERIFY_AT_MOST(plan.at("whole_step_bytes"), plan.at("peak_bytes")[0].get<double>() * 1.05);
        for (const Json& phase : plan.at("phases")) VERIFY_AT_MOST(phase[0].get<double>(), 11LL << 30);
    }

    static void theFamilySaysWhichPartsAndComponentsAJobMayName() {
        SmallJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        // The second is not downloaded, and so only outlined.
        for (const std::string& model : Settings{goldenFile("cosyvoice/v2"), "FunAudioLLM/CosyVoice2-0.5B"}) {
            const auto open = [&](const std::string& assignment) {
                return openOrOutlineModel(ModelSource::from(job.settings({"model.path=" + model, assignment})));
            };
            QVERIFY(open("seed=1")->defaults(false).at("train.part") == "llm");
            QCOMPARE(refusal([&] { open("train.part=flwo"); }).text(Language::English),
                     R"("train.part" cannot be "flwo"; give one of llm, flow, both.)");
            QCOMPARE(refusal([&] { open("model.components.vocodr=a"); }).text(Language::English),
                     R"(There is no setting "model.components.vocodr"; did you mean "model.components.vocoder"?)");
            QCOMPARE(refusal([&] { open("model.components.vae=a"); }).code, "model_part_unused");
        }
        const fs::path flow = job.scratch().write("other/flow.pt", readFile(goldenFile("cosyvoice/v2/flow.pt")));
        const JobFile named = job.settings({"model.components.flow=" + flow.string()});
        QVERIFY(openModel(ModelSource::from(named))->files().path("flow") == flow);
    }

    static void eventsNameThePartAndCountPreviewsInPrompts() {
        SmallJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        job.train({"train.steps=1", "preview.every=1", "preview.prompts=['a', 'fox', 'the fox']"});
        QVERIFY(job.column("started", "part") ==
                Json::parse(R"([{"name": "llm", "predicts_tokens": true, "next": "flow"}])"));
        QVERIFY(JobFile::read(job.output() / "job.toml").at("train.part") == "llm");
        std::vector<Json> progress = job.events("progress");
        std::erase_if(progress, [](const Json& event) { return event.at("phase") != "preview"; });
        QVERIFY(!progress.empty() && progress.back().at("done") == 3);
        for (const Json& event : progress) QVERIFY(event.at("total") == 3);
    }

    /// The LoRA is missing too, and would be read along with the network.
    static void sampleFindsBadInputBeforeItLoadsTheNetwork() {
        SmallJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        const auto codeOf = [&](const fs::path& output, const std::string& assignment) {
            const JobFile settings = job.settings({"preview.prompts=fox", assignment});
            return refusal([&] {
                       sampleToFile({.settings = settings, .output = output, .lora = job.scratch() / "absent"}, {});
                   })
                .code;
        };
        QCOMPARE(codeOf(job.scratch() / "a.wav", "preview.reference_text=fox"), "reference_text_alone");
        QCOMPARE(codeOf(job.file() / "below/a.wav", "preview.reference=voices/1.wav"), "folder_unwritable");
    }

    static void whatCannotWorkIsRefused() {
        SmallJob job;
        writeVoiceJob(job.scratch(), 2, 0.5);
        QCOMPARE(refusal([&] { job.train({"parallel.sequence=2"}); }).code, "sequence_split_unsupported");
        const std::unique_ptr<Model> model = openModel({goldenFile("cosyvoice/v2")});
        QCOMPARE(refusal([&] { return voiceModel(*model).speak({}, "?!", {}, {}, {}); }).code,
                 "cosyvoice_nothing_to_say");
    }
};

const Suite<CosyVoiceJobsTests> kCosyVoiceJobsSuite;

}  // namespace danlu::test

#include "cosyvoice_jobs_test.moc"
