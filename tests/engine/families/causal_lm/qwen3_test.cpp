#include "helpers/encoder_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "models/shared/llama.h"
#include "models/text/chat_template.h"
#include "support/suite.h"

namespace danlu::test {

/// Qwen3 against transformers and PEFT, from tests/reference/qwen3.py.
class Qwen3Tests : public QObject {
    Q_OBJECT

    const Json m_golden = readJsonFile(goldenFile("qwen3/results.json"));

    /// Five conversations hold seven replies, and every step is on all of them.
    static void describe(SmallJob& job) {
        JobFile file(job.scratch().path());
        file.fill({{"output", "out"},
                   {"model.path", goldenFile("qwen3/model").string()},
                   {"data.path", goldenFile("qwen3/chats.jsonl").string()},
                   {"train.steps", 4},
                   {"train.batch", 7},
                   {"train.learning_rate", 2e-3},
                   {"train.schedule", "constant"},
                   {"train.lora_rank", 4},
                   {"train.lora_alpha", 12},
                   {"validation.share", 0},
                   {"validation.epochs", 0},
                   {"parallel.devices", "cpu:2"},
                   {"parallel.stage", 3},
                   {"preview.every", 0},
                   {"preview.max_tokens", 12}});
        job.scratch().write("job.toml", file.toToml());
    }

    static std::string initialAdapter() { return "train.initial_lora=" + goldenFile("qwen3/adapter").string(); }

private Q_SLOTS:
    void eachReplyIsLearntAsTransformersWouldPromptForIt() {
        for (const std::string method : {"full", "lora"}) {
            SmallJob job;
            describe(job);
            job.train({method == "lora" ? initialAdapter() : "train.method=full"},
                      [](JobSetup& /*setup*/, PoolOptions& pool) { pool = simulatedRanks(2); });
            for (const char* key : {"loss", "grad_norm", "accuracy"}) {
                const Tensor expected = at::tensor(m_golden.at(method).at(key).get<std::vector<double>>());
                const Tensor actual = at::tensor(job.column("step", key).get<std::vector<double>>());
                QVERIFY2(at::allclose(actual, expected, kParityTolerance), c10::str(method, key, actual).c_str());
            }
        }
    }

    void previewsReplyAsPeftDoesWithAndWithoutThinking() {
        QVERIFY(m_golden.at("reply") != m_golden.at("reasoning"));
        for (const std::string form : {"reply", "reasoning"}) {
            SmallJob job;
            describe(job);
            job.train(
                {initialAdapter(), "preview.every=4", "preview.prompts=['Which circle?']", "preview.form=" + form});
            QCOMPARE(job.column("preview", "text").back(), m_golden.at(form));
        }
    }

    static void previewsThinkIfTheDatasetDoes() {
        for (const auto& [reasoning, form] : {std::pair("", "reply"), std::pair("So", "reasoning")}) {
            SmallJob job;
            describe(job);
            job.scratch().write("one.jsonl",
                                toLine({{"instruction", "Go."}, {"output", "No."}, {"reasoning_content", reasoning}}));
            job.train({"data.path=one.jsonl", "train.steps=1", "train.batch=2", "preview.every=1"});
            QCOMPARE(JobFile::read(job.output() / "job.toml").at("preview.form"), Json(form));
        }
    }

    static void theRepliesOfAConversationAreHeldOutTogether() {
        SmallJob job;
        describe(job);
        const JobSetup setup = JobSetup::from(job.settings({"validation.samples=3"}));
        const SampleSet set = collectSamples(setup.job, *setup.model);
        QVERIFY(!set.validation.empty());
        for (const Sample& held : set.validation)
            QCOMPARE(std::ranges::count(set.training, held.label, &Sample::label), 0);
    }

    static void anEmptyThoughtAndEarlierRepliesAreOnlyContext() {
        using enum Turn::Role;
        const ChatTemplate chat(readFile(goldenFile("qwen3/model/chat_template.jinja")));
        Json learnt = Json::array();
        for (const auto& lesson :
             chat.lessonsOf({{User, "a"}, {Assistant, "<think>\nb\n</think>\n\nc"}, {User, "d"}, {Assistant, "e"}})) {
            for (const auto& piece : chat.render(lesson, ChatTemplate::Next::Nothing)) {
                if (piece.learnt) learnt.push_back(piece.text);
            }
        }
        QCOMPARE(learnt, Json::array({"<think>\nb\n</think>\n\nc<|im_end|>", "e<|im_end|>"}));
    }

    static void bothGenerationsOfTransformersConfigsAreRead() {
        for (const char* text : {R"({"rope_theta": 1000000, "rope_scaling": null, "sliding_window": null})",
                                 R"({"rope_parameters": {"rope_theta": 1000000, "rope_type": "default"}})"}) {
            Json config = Json::parse(text);
            config.update({{"model_type", "qwen3"}, {"hidden_size", 1024}, {"num_attention_heads", 16}});
            const LlamaConfig parsed = LlamaConfig::parse(config, kQwen3);
            QCOMPARE(parsed.rotaryBase, 1e6);
            QCOMPARE(parsed.headWidth, 128);
        }
    }

    static void outlinesHaveTransformersNamesAndShapes() {
        const Json released = readJsonFile(goldenFile("qwen3/released.json"));
        for (const auto& [name, expected] : released.items()) {
            const auto model = findFamily("text")->outline(*findRelease(name), {});
            const Json declared = declaredShapes(model->trainable().network);
            Json first = Json::object();
            std::int64_t parameters = 0;
            for (const auto& [key, shape] : declared.items()) {
                parameters += c10::multiply_integers(shape.get<Shape>());
                if (!key.starts_with("model.layers.") || key.starts_with("model.layers.0.")) first[key] = shape;
            }
            QCOMPARE(first, expected.at("shapes"));
            QCOMPARE(Json(parameters), expected.at("parameters"));
        }
    }

    static void twoBlocksAtAReleasedWidthGiveTransformersHiddenStates() {
        const LlamaConfig config = LlamaConfig::parse({{"vocab_size", 64},
                                                       {"hidden_size", 2560},
                                                       {"intermediate_size", 9728},
                                                       {"num_hidden_layers", 36},
                                                       {"num_key_value_heads", 8},
                                                       {"rope_theta", 1e6}},
                                                      kQwen3);
        const Network network = llamaHiddenStates(config, {0, 1, 2});
        const Json shapes = declaredShapes(network);
        TensorMap weights;
        for (const auto& [name, shape] : shapes.items()) {
            std::uint64_t seed = 0;
            for (std::size_t place = 0; place < name.size(); ++place) seed += (place + 1) * name[place];
            const Tensor values = Random(seed).normal(shape.get<Shape>());
            weights[name] = values.dim() == 1 ? 1 + 0.2 * values : values.div_(std::sqrt(values.size(1)));
        }
        const TensorMap golden = loadSafetensors(goldenFile("qwen3/wide.safetensors"));
        const auto errorIn = [&](at::ScalarType type) {
            const Tensor states = runUnits(network, weights, {{"ids", golden.at("ids")}}, type).at("hidden");
            const Tensor& expected = golden.at("states");
            const Tensor difference = states.slice(3, 0, {}, 16).to(at::kFloat) - expected;
            return (difference.norm(2, {0, 1, 3}) / expected.norm(2, {0, 1, 3})).max().item<double>();
        };
        VERIFY_AT_MOST(errorIn(at::kFloat), 1e-5);
        VERIFY_AT_MOST(errorIn(at::kBFloat16), 2e-2);
    }

    static void the8BModelTrainsInFullOnFourRtx4090() {
        const Json plan = planByName({"model.path=Qwen/Qwen3-8B", "train.method=full", "parallel.devices=4xRTX4090",
                                      "parallel.host_memory=128GiB"});
        QCOMPARE(plan.at("fits"), Json(true));
        QCOMPARE(plan.at("job").at("data.max_tokens"), Json(2048));
        VERIFY_AT_MOST(std::abs(plan.at("whole_step_bytes").get<double>() / plan.at("peak_bytes")[0].get<double>() - 1),
                       0.001);
    }
};

const Suite<Qwen3Tests> kQwen3Suite;

}  // namespace danlu::test

#include "qwen3_test.moc"
