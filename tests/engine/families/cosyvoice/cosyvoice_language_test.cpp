#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "models/catalogue.h"
#include "models/families/cosyvoice/audio/speech_tokens.h"
#include "models/families/cosyvoice/model_config.h"
#include "nn/autograd.h"
#include "nn/dropout.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

struct MiniatureLanguageModel {
    explicit MiniatureLanguageModel(int version)
        : golden(loadSafetensors(goldenFile(c10::str("cosyvoice/language_v", version, ".safetensors")))) {
        const ModelFiles files = inspectModel({goldenFile(c10::str("cosyvoice/v", version))}).files;
        config = cosyvoice::ModelConfig::parse(files.config(kTransformer)).language;
        network = cosyvoice::languageModel(config);
        for (const std::string& name : files.weights(kTransformer)->names())
            weights[name] = files.weights(kTransformer)->tensor(name).clone();
        for (const char* sample : {"0.", "1.", "2.", "3."}) {
            const TensorMap own = under(golden, sample);
            sequences.push_back({own.at("text"), own.at("speech"), own.at("speaker"),
                                 own.at("interleaved").item<bool>(),
                                 version == 3 ? own.at("instruction").item<std::int64_t>() : 0});
        }
    }

    [[nodiscard]] Tensor expected(const std::string& name) const {
        std::vector<Tensor> all;
        for (std::size_t index = 0; index < sequences.size(); ++index)
            all.push_back(golden.at(c10::str(index, ".", name)));
        return at::stack(all);
    }

    /// Of so many sequences from `first` on, each with a seed of its own.
    [[nodiscard]] Tensor losses(std::size_t first, std::size_t count, bool training) const {
        std::vector<Example> examples;
        for (std::size_t seed = first; seed < first + count; ++seed)
            examples.push_back({.random = Random(seed), .training = training});
        const auto own = std::span(sequences).subspan(first, count);
        return runUnits(network, weights, languageTrainingInputs(config, {own.begin(), own.end()}, examples, at::kCPU))
            .at("loss");
    }

    TensorMap golden;
    cosyvoice::LanguageConfig config;
    Network network;
    TensorMap weights;
    std::vector<cosyvoice::SpeechSequence> sequences;
};

}  // namespace

/// CosyVoice's language models against the makers' code.
class CosyVoiceLanguageTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void releasesDeclareTheMakersTensors() {
        for (const auto& [name, list, tensors, parameters] :
             {std::tuple("FunAudioLLM/CosyVoice-300M", "cosyvoice-300m-llm.json", 401U, 310'718'465),
              std::tuple("FunAudioLLM/CosyVoice2-0.5B", "cosyvoice2-llm.json", 295U, 505'803'812)}) {
            Json declared = declaredShapes(openOrOutlineModel({name})->trainable().network);
            std::int64_t elements = 0;
            for (const Json& shape : declared) elements += c10::multiply_integers(shape.get<Shape>());
            QCOMPARE(elements, parameters);
            // The one tensor that has two names.
            if (declared.contains(cosyvoice::kQwenEmbedding))
                declared[cosyvoice::kQwenOutput] = declared.at(cosyvoice::kQwenEmbedding);
            QCOMPARE(declared.size(), tensors);
            QCOMPARE(declared, readJsonFile(goldenFile("shapes") / list));
        }
    }

    /// The makers' code took one sample at a time, and these are padded into one batch.
    static void lossesAndGradientsEqualTheMakers() {
        for (const int version : {1, 2, 3}) {
            MiniatureLanguageModel model(version);
            std::vector<Tensor> leaves;
            for (auto& [name, weight] : model.weights) leaves.push_back(weight.requires_grad_());
            const TensorMap scores =
                runUnits(model.network, model.weights, languageInputs(model.config, model.sequences, at::kCPU));
            for (const char* name : {"loss", "accuracy", "weight"})
                VERIFY_AT_MOST(largestError(scores.at(name), model.expected(name)), kParityTolerance);

            const TensorMap expected = under(model.golden, "grad.");
            QCOMPARE(keysOf(expected), keysOf(model.weights));
            const Tensor& losses = scores.at("loss");
            const std::vector<Tensor> gradients = differentiate({losses}, {at::ones_like(losses)}, leaves);
            auto gradient = gradients.begin();
            for (const auto& [name, wanted] : expected) {
                // Softmax ignores a bias of the keys, whose gradient is therefore rounding alone.
                const double size = name.ends_with("linear_k.bias") ? 0.01 : wanted.abs().max().item<double>();
                QVERIFY2(largestError(*gradient++, wanted) <= kParityTolerance * size, name.c_str());
            }
        }
    }

    static void generationThroughTheCacheEqualsTheMakers() {
        for (const int version : {1, 2, 3}) {
            MiniatureLanguageModel model(version);
            model.network.push_back(languageResult(model.config));
            model.config.sampling = {.topShare = 1, .topCount = 1, .window = 1, .repeatedShare = 2};
            const cosyvoice::SpeechSequence& given = model.sequences[1];
            const Tensor text = at::cat({given.text, model.sequences[0].text});
            for (const auto& [name, prompt] :
                 std::map<std::string, cosyvoice::SpeechSequence>{{"continued", {text, given.speech, given.speaker}},
                                                                  {"instructed", {text, at::empty({0}, at::kLong)}}}) {
                std::vector<Tensor> chances;
                const RunNetwork run = [&](TensorMap inputs) {
                    TensorMap outputs = runUnits(model.network, model.weights, std::move(inputs));
                    chances.push_back(outputs.at("logits").log_softmax(1));
                    return outputs;
                };
                const Tensor tokens = generateSpeech(model.config, run, prompt, {11, 11}, Random(1), {});
                QVERIFY(tokens.equal(model.golden.at(name + ".tokens")));
                VERIFY_AT_MOST(largestError(at::cat(chances), model.golden.at(name + ".chances")), kParityTolerance);
            }
        }
    }

    static void speechEndsOnlyAfterItsLeastLength() {
        const MiniatureLanguageModel model(2);
        const RunNetwork wantsToEnd = [&](const TensorMap& /*inputs*/) -> TensorMap {
            return {{"logits", at::arange(model.config.outputs()).ge(model.config.speechVocabulary) * 100.0}};
        };
        QCOMPARE(generateSpeech(model.config, wantsToEnd, model.sequences[1], {6, 50}, Random(1), {}).numel(), 6);
    }

    static void runsOfSilenceAreCutToFive() {
        const Tensor drawn = at::tensor(Shape{7, 1, 2, 28, 2323, 1, 55, 248, 9, 2});
        QVERIFY(cosyvoice::withShortSilences(drawn).equal(at::tensor(Shape{7, 1, 2, 28, 2323, 1, 9, 2})));
    }

    static void tokensAreDrawnAsOftenAsByTheMakers() {
        constexpr int kDraws = 2000;
        const Json golden = readJsonFile(goldenFile("cosyvoice/language.json"));
        for (const Json& each : golden.at("sampling")) {
            const Tensor logits = at::tensor(each.at("logits").get<std::vector<float>>());
            const auto earlier = each.at("earlier").get<Shape>();
            std::vector<double> shares(logits.numel());
            for (int draw = 0; draw < kDraws; ++draw)
                shares[cosyvoice::drawSpeechToken(logits, earlier, {0.8, each.at("top_k"), 10, 0.1}, Random(draw))] +=
                    1.0 / kDraws;
            for (std::size_t token = 0; token < shares.size(); ++token) {
                const double expected = each.at("shares").at(token);
                // Four standard deviations, which is nothing for a token that is ruled out.
                VERIFY_AT_MOST(std::abs(shares[token] - expected), 4 * std::sqrt(expected * (1 - expected) / kDraws));
            }
        }
    }

    static void dropoutAndInterleavingAreOnlyForTrainingAndIgnoreNeighbours() {
        for (const int version : {1, 2, 3}) {
            MiniatureLanguageModel model(version);
            for (cosyvoice::SpeechSequence& sequence : model.sequences) sequence.interleaved = false;
            const Tensor plain =
                runUnits(model.network, model.weights, languageInputs(model.config, model.sequences, at::kCPU))
                    .at("loss");
            QVERIFY(model.losses(0, 4, false).equal(plain));
            const Tensor together = model.losses(0, 4, true);
            QVERIFY(largestError(together, plain) > 0.01);
            for (int index = 0; index < 4; ++index)
                VERIFY_AT_MOST(largestError(model.losses(index, 1, true), together.narrow(0, index, 1)), 1e-5);
        }
    }

    static void dropoutMasksAreFairAndIndependent() {
        const TensorMap inputs{{kDropoutKeys, dropoutKeys(std::array{Random(1), Random(2)}, 200)}};
        const auto droppedAt = [&](const char* site) {
            const Tensor thinned = Dropout(inputs, "unit")(at::ones({2, 3, 200, 200}), 0.25, site);
            return std::pair(thinned.mean().item<double>(), thinned.eq(0).to(at::kFloat));
        };
        const auto [mean, dropped] = droppedAt("first");
        VERIFY_AT_MOST(std::abs(mean - 1), 0.005);
        std::vector<Tensor> others{droppedAt("second").second};
        for (int axis = 0; axis < 4; ++axis) others.push_back(dropped.roll(1, axis));
        for (const Tensor& other : others)
            VERIFY_AT_MOST(std::abs((dropped * other).mean().item<double>() - 0.0625), 0.003);
    }
};

const Suite<CosyVoiceLanguageTests> kCosyVoiceLanguageSuite;

}  // namespace danlu::test

#include "cosyvoice_language_test.moc"
