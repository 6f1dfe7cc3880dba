#include "helpers/encoder_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "models/text/chat_template.h"
#include "runner/exporting.h"
#include "runner/sampling.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// Whole jobs on the miniature chat model, against transformers and PEFT.
class TextJobTests : public QObject {
    Q_OBJECT

    using Settings = std::vector<std::string>;

    const Json m_golden = readJsonFile(goldenFile("text_training/results.json"));

    /// As the golden results were made: every step is on all five conversations.
    static void describe(SmallJob& job) {
        JobFile file(job.scratch().path());
        file.fill({{"output", "out"},
                   {"model.path", goldenFile("text_model").string()},
                   {"data.path", goldenFile("text_training/chats.jsonl").string()},
                   {"train.steps", 8},
                   {"train.batch", 5},
                   {"train.learning_rate", 2e-3},
                   {"train.schedule", "constant"},
                   {"train.lora_rank", 4},
                   {"train.lora_alpha", 12},
                   {"validation.share", 0},
                   {"validation.epochs", 0},
                   {"parallel.devices", "cpu:1"},
                   {"preview.every", 0},
                   {"preview.max_tokens", 12}});
        job.scratch().write("job.toml", file.toToml());
    }

    static std::string initialAdapter() { return "train.initial_lora=" + goldenFile("text_training/adapter").string(); }

    static void trainOnSimulator(const SmallJob& job, int ranks, Settings settings) {
        settings.push_back(c10::str("parallel.devices=cpu:", ranks));
        job.train(settings, [&](JobSetup& /*setup*/, PoolOptions& pool) { pool = simulatedRanks(ranks); });
    }

    static Json replyOf(const fs::path& model, const fs::path& lora, const Settings& settings = {}) {
        const Scratch scratch;
        JobFile file;
        file.fill({{"model.path", model.string()}, {"preview.prompts", {"Which circle?"}}, {"preview.max_tokens", 12}});
        for (const std::string& setting : settings) file.assign(setting);
        return sampleToFile({file, scratch / "reply.txt", lora}, [](std::int64_t, std::int64_t) {}).text.value();
    }

    /// No reply has anything in common with another, so whichever is held out must get worse.
    static Settings overfitting(SmallJob& job) {
        std::string rows;
        for (const char letter : std::string("QWXYZ"))
            rows += toLine({{"instruction", "Go."}, {"output", std::string(12, letter)}}) + "\n";
        job.scratch().write("letters.jsonl", rows);
        return {"data.path=letters.jsonl",  "train.steps=12",           "train.batch=2",
                "train.learning_rate=0.01", "train.method=full",        "validation.samples=1",
                "validation.epochs=1",      "train.keep_checkpoints=1", "export.best=2"};
    }

private Q_SLOTS:
    static void everyPlanFollowsTransformers_data() {
        QTest::addColumn<int>("ranks");
        QTest::addColumn<QString>("plan");
        QTest::newRow("alone") << 1 << "micro_batch=5 checkpointing=none";
        QTest::newRow("stage 1") << 2 << "stage=1 micro_batch=1 checkpointing=selective";
        QTest::newRow("stage 2") << 4 << "stage=2 checkpointing=full offload=optimizer";
        QTest::newRow("stage 3") << 3 << "stage=3 checkpointing=selective offload=['weights','activations']";
    }

    void everyPlanFollowsTransformers() {
        QFETCH(const int, ranks);
        QFETCH(const QString, plan);
        for (const std::string method : {"full", "lora"}) {
            SmallJob job;
            describe(job);
            Settings settings{method == "lora" ? initialAdapter() : "train.method=full"};
            for (const QString& lever : plan.split(' ')) settings.push_back("parallel." + lever.toStdString());
            trainOnSimulator(job, ranks, settings);
            for (const char* key : {"loss", "grad_norm", "accuracy"}) {
                const Tensor expected = at::tensor(m_golden.at(method).at(key).get<std::vector<double>>());
                const Tensor actual = at::tensor(job.column("step", key).get<std::vector<double>>());
                QVERIFY2(at::allclose(actual, expected, kParityTolerance), c10::str(method, key, actual).c_str());
            }
        }
    }

    void previewsAndExportsReplyAsPeftDoes() {
        SmallJob job;
        describe(job);
        // Three prompts on two ranks, so that one rank is idle while the other still needs its shards.
        trainOnSimulator(job, 2,
                         {initialAdapter(), "parallel.stage=3", "preview.every=8",
                          "preview.prompts=['Count.', 'Hello', 'Which circle?']"});
        const Json texts = job.column("preview", "text");
        QCOMPARE(texts.size(), 6);
        QCOMPARE(texts[2], m_golden.at("first_reply"));
        QCOMPARE(texts[5], m_golden.at("last_reply"));
        QVERIFY(texts[2] != texts[5]);
        QCOMPARE(replyOf(goldenFile("text_model"), job.output() / "export"), texts[5]);

        const fs::path merged = job.scratch() / "merged";
        exportJob({job.output(), {"export.form=merged"}, {}, merged});
        QCOMPARE(replyOf(merged, {}), texts[5]);
        VERIFY_AT_MOST(
            distance(loadSafetensors(merged), loadSafetensors(goldenFile("text_training/merged.safetensors"))),
            kParityTolerance);
        QCOMPARE(refusal([&] { exportJob({job.output(), {}, {}, merged}); }).code, "export.output_taken");
        QCOMPARE(refusal([&] { exportJob({job.output(), {}, 3, job.scratch() / "new"}); }).code, "export.step_absent");
    }

    static void theSeedDecidesASampledReply() {
        const auto sampled = [](const char* seed) {
            return replyOf(goldenFile("text_model"), {}, {"preview.temperature=1", seed});
        };
        QCOMPARE(sampled("seed=1"), sampled("seed=1"));
        QVERIFY(sampled("seed=1") != sampled("seed=2"));
    }

    void aDocumentIsLearntWholeAndCutWithoutLosingATarget() {
        SmallJob job;
        describe(job);
        job.scratch().write("texts/a.txt", "a red circle moving left, and then the red square");
        job.train({"data.path=texts", "train.steps=1", "train.batch=1"});
        VERIFY_AT_MOST(
            std::abs(job.column("step", "loss")[0].get<double>() / m_golden.at("document_loss").get<double>() - 1),
            kParityTolerance);

        const auto targets = [&](const char* limit) {
            const JobSetup setup = JobSetup::from(job.settings({"data.path=texts", limit}));
            std::vector<std::int32_t> all;
            for (const Sample& part : collectSamples(setup.job, *setup.model).training)
                all.insert(all.end(), part.text.value().passage.ids.begin() + 1, part.text.value().passage.ids.end());
            return all;
        };
        job.scratch().write("texts/a.txt",
                            "狐狸在雪地里奔跑，风筝在天上飞。The fox runs through twelve centimetres of snow.");
        QVERIFY(targets("data.max_tokens=1024").size() > 48);
        QCOMPARE(targets("data.max_tokens=16"), targets("data.max_tokens=1024"));

        const JobSetup setup =
            JobSetup::from(job.settings({"data.path=texts", "data.max_tokens=16", "validation.share=0.05"}));
        QCOMPARE(collectSamples(setup.job, *setup.model).validation.size(), 1);
    }

    static void aSmallDatasetStillTakesAStepInEachEpoch() {
        SmallJob job;
        describe(job);
        JobFile file = job.settings({"train.epochs=3"});
        for (const char* key : {"train.batch", "train.steps"}) file.erase(key);
        job.scratch().write("job.toml", file.toToml());
        job.train();
        QCOMPARE(job.column("step", "step"), Json::array({1, 2, 3}));
    }

    static void longConversationsAreReported() {
        SmallJob job;
        describe(job);
        QCOMPARE(refusal([&] { job.train({"data.max_tokens=16"}); }).code, "text.replies_past_limit");
        job.train({"data.max_tokens=64", "train.steps=1"});
        QCOMPARE(job.column("warning", "code"), Json::array({"text.replies_past_limit", "text.shortened"}));
    }

    static void theBestCheckpointIsMarkedKeptAndExported() {
        SmallJob job;
        describe(job);
        Settings settings = overfitting(job);
        settings.insert(settings.end(), {"export.from=best", "train.steps=4"});
        job.train(settings);
        settings.pop_back();
        job.train(settings);
        QCOMPARE(job.column("validation", "step"), Json::array({0, 2, 4, 6, 8, 10, 12}));

        std::vector<Json> validations = job.events("validation");
        validations.erase(validations.begin());
        double lowest = std::numeric_limits<double>::max();
        for (const Json& event : validations) {
            QCOMPARE(event.at("best"), Json(event.at("loss") < lowest));
            lowest = std::min(lowest, event.at("loss").get<double>());
        }
        std::ranges::sort(validations, {}, [](const Json& event) { return event.at("loss").get<double>(); });
        const Json best = validations[0].at("step");
        QCOMPARE(job.events("finished").back().at("from_steps"), Json::array({best}));
        QCOMPARE(job.column("warning", "code"), Json::array({"validation_turned"}));
        QCOMPARE(job.events("warning")[0].at("arguments").at("best_step"), best);
        const std::vector<int> kept = CheckpointStore(JobFolder(job.output())).steps();
        QCOMPARE(std::set(kept.begin(), kept.end()), (std::set<int>{12, best, validations[1].at("step")}));

        // Losses on other samples do not compare, however low they were.
        settings.insert(settings.end(), {"validation.samples=2", "train.steps=13"});
        job.train(settings);
        QCOMPARE(job.events("validation").back().at("best"), Json(true));
        QCOMPARE(job.events("finished").back().at("from_steps"), Json::array({13}));
    }

    static void anAverageIsTheMeanOfTheWholeModels() {
        for (const char* method : {"train.method=lora", "train.method=full"}) {
            SmallJob job;
            describe(job);
            Settings settings = overfitting(job);
            settings.emplace_back(method);
            job.train(settings);
            const std::vector<int> steps =
                exportJob({job.output(), {"export.from=average", "export.form=merged"}, {}, job.scratch() / "mean"});
            QCOMPARE(steps.size(), 2);
            for (const int step : steps)
                exportJob({job.output(), {"export.form=merged"}, step, job.scratch() / std::to_string(step)});
            TensorMap mean = loadSafetensors(job.scratch() / std::to_string(steps[0]));
            for (const auto& [name, other] : loadSafetensors(job.scratch() / std::to_string(steps[1])))
                mean[name].lerp_(other, 0.5);
            VERIFY_AT_MOST(distance(loadSafetensors(job.scratch() / "mean"), mean), 1e-6);
        }
    }

    void templatesEqualJinja() {
        using enum Turn::Role;
        for (const Json& expected : m_golden.at("templates")) {
            std::vector<Turn> turns;
            for (const Json& turn : expected.at("turns")) {
                const Json& role = turn.at("role");
                turns.push_back({role == "system" ? System : role == "user" ? User : Assistant, turn.at("content")});
            }
            std::string text;
            const ChatTemplate chat(expected.at("source").get<std::string>());
            const auto next = turns.back().role == User ? ChatTemplate::Next::Reply : ChatTemplate::Next::Nothing;
            for (const auto& piece : chat.render(turns, next)) text += piece.text;
            QCOMPARE(Json(text), expected.at("text"));
        }
    }

    static void otherTemplatesAndArchitecturesAreRefusedByName() {
        SmallJob job;
        describe(job);
        fs::copy(goldenFile("text_model"), job.scratch() / "model");
        const auto refused = [&] { return refusal([&] { job.train({"model.path=model", "train.steps=1"}); }); };
        job.scratch().write("model/chat_template.jinja", "[INST] {{ messages[0].content }} [/INST]");
        QCOMPARE(refused().arguments.at("name"), Json("Mistral"));
        fs::remove(job.scratch() / "model/chat_template.jinja");
        QCOMPARE(refused().code, "text.template_absent");
        Json config = readJsonFile(job.scratch() / "model/config.json");
        config["model_type"] = "gemma2";
        job.scratch().write("model/config.json", config.dump());
        QCOMPARE(refused().arguments.at("name"), Json("gemma2"));
        QCOMPARE(refusal([&] { job.train({"data.frames=9"}); }).code, "setting_other_medium");
    }

    static void predictionsMatchWhatIsMeasured() {
        for (const Settings& settings : {Settings{"train.method=full", "parallel.stage=3", "parallel.micro_batch=1"},
                                         Settings{"parallel.checkpointing=selective", "train.precision=bf16"}}) {
            SmallJob job;
            describe(job);
            Settings all = settings;
            all.emplace_back("train.steps=1");
            trainOnSimulator(job, 2, all);
            const Json train = job.events("rehearsal").at(0).at("phases").at("train");
            const double predicted = train.at("predicted_bytes")[0];
            VERIFY_AT_MOST(std::abs(predicted / train.at("peak_bytes")[0].get<double>() - 1), 0.05);
        }
    }

    static void aReleasedModelIsPlannedByName() {
        const Json plan = planByName({"model.path=Qwen/Qwen2.5-7B-Instruct", "parallel.devices=2x24GiB"});
        QCOMPARE(plan.at("fits"), Json(true));
        QVERIFY(plan.contains("whole_step_bytes"));
    }
};

const Suite<TextJobTests> kTextJobSuite;

}  // namespace danlu::test

#include "text_job_test.moc"
