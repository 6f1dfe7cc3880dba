#include "models/text/causal_lm.h"

#include "helpers/encoder_checks.h"
#include "models/catalogue.h"
#include "models/text/llama_causal_lm.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// Text models of families that the catalogue does not have.
class CausalLmTests : public QObject {
    Q_OBJECT

    /// Of the tokenizer in text_model, whose last token ends a text.
    static constexpr std::int64_t kTokens = 409;

    /// A row of its one weight holds the logits of what follows that token.
    static CausalLm bigram(std::int64_t vocabulary) {
        const auto run = [](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
            return {{"logits", at::embedding(weights["table"], inputs.at("ids").slice(1, -1))}};
        };
        const Unit lookUp{.name = "table", .weights = {{"table", {kTokens, kTokens}}}, .reads = {"ids"}, .run = run};
        return {.files = inspectModel({goldenFile("text_model")}).files,
                .network = {lookUp},
                .vocabulary = vocabulary,
                .makeCache = [](std::int64_t length, const Placement& /*placement*/) { return at::empty({length}); }};
    }

private Q_SLOTS:
    static void aNetworkThatIsNoLlamaWritesUntilItsEnding() {
        const std::unique_ptr<TextModel> model = makeTextModel(bigram(kTokens));
        const auto tokenizer = model->files().tokenizer(kTokenizer);
        const auto idOf = [&](const char* letter) { return tokenizer->encode(letter, 8).at(0); };
        const Tensor table = at::zeros({kTokens, kTokens});
        table[idOf("a")][idOf("b")].fill_(1);
        table[idOf("b")][idOf("c")].fill_(1);
        table[idOf("c")][kTokens - 1].fill_(1);
        std::vector<std::int64_t> offsets;
        std::int64_t cacheLength = 0;
        const RunNetwork run = [&](const TensorMap& inputs) {
            offsets.push_back(inputs.at("offset").item<std::int64_t>());
            cacheLength = inputs.at("cache").size(0);
            return runUnits(model->trainable().network, {{"table", table}}, inputs);
        };
        QCOMPARE(model->write(run, {Turn::Role::Document, "a"}, {.maxTokens = 10}, {}), "bc");
        QCOMPARE(offsets, (std::vector<std::int64_t>{0, 1, 2}));
        QCOMPARE(cacheLength, 11);
    }

    static void aTokenBeyondTheNetworksVocabularyIsRefused() {
        const std::unique_ptr<TextModel> model = makeTextModel(bigram(kTokens - 1));
        const std::array document{Turn{Turn::Role::Document, "a"}};
        QCOMPARE(refusal([&] { return model->tokenize(document); }).code, "text.tokenizer_misfit");
    }

    static void aRelativeOfLlamaIsFoundByAFamilyOfItsOwn() {
        const Scratch scratch;
        const ModelSource source{scratch / "model"};
        fs::copy(goldenFile("text_model"), source.path);
        Json config = readJsonFile(source.path / "config.json");
        config["model_type"] = "relative";
        writeFileAtomically(source.path / "config.json", config.dump());
        QCOMPARE(refusal([&] { return openModel(source); }).code, "text.architecture_unsupported");

        Family relative = *findFamily("text");
        relative.name = "relative";
        relative.parts.front().identify = [](const StoredShapes& /*shapes*/, const Json& stored) {
            return llamaIdentity(stored, {.modelType = "relative", .title = "Relative", .hasQkvBias = true});
        };
        // The family that refuses the type comes first, and must not stand in the way.
        const std::array families{*findFamily("text"), relative};
        const Assembly found = assemble(source, families, "");
        QVERIFY(!found.problem);
        QCOMPARE(found.files.family, "relative");
        QCOMPARE(found.files.variant, "Relative");
    }
};

const Suite<CausalLmTests> kCausalLmSuite;

}  // namespace danlu::test

#include "causal_lm_test.moc"
