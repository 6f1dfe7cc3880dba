#include <c10/util/accumulate.h>

#include "drafting/captions/local_captioner.h"
#include "drafting/captions/models/qwen3_vl.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "nn/shape_kernels.h"
#include "parallel/profiling/memory_account.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "weights/safetensors.h"

namespace danlu::test {

namespace captions = drafting::captions;

/// Qwen3-VL and SmolVLM2 against transformers, from tests/reference/captioners.py.
class CaptionersTests : public QObject {
    Q_OBJECT

    static captions::Footage pattern(int count, int height, int width) {
        Frames frames{.count = count, .height = height, .width = width, .fps = 2};
        for (int index = 0; index < count * height * width; ++index) {
            const int x = index % width;
            const int y = index / width % height;
            for (const int colour : {0, 1, 2})
                frames.rgb_THWC.push_back(29 * (index / width / height) + 5 * y + 3 * x + 83 * colour + x * y % 31);
        }
        return {frames};
    }

    /// In the order in which each processor returns them.
    static Tensor processorPixels(const captions::VisualPrompt& prompt, bool isQwen) {
        if (!isQwen) return prompt.views_NCTHW.flatten();
        return prompt.views_NCTHW.reshape({-1, 3, 2, prompt.rows, 2, 4, prompt.columns, 2, 4})
            .permute({0, 3, 6, 4, 7, 1, 2, 5, 8})
            .flatten();
    }

    /// Of each step, given the tokens that transformers wrote.
    static Tensor logitsAlong(const Tensor& written, const captions::CaptionModel& model,
                              const captions::VisualPrompt& prompt, const Placement& placement) {
        std::vector<Tensor> steps;
        const auto follow = [&](const Tensor& logits) {
            steps.push_back(logits.cpu().to(at::kFloat));
            return written[std::ssize(steps) - 1].item<std::int64_t>();
        };
        captions::VisionLanguageModel(model.design(), &model.weights(), placement)
            .generate(prompt, model.tokenize(prompt), static_cast<int>(written.numel()), follow, [] {});
        return at::stack(steps);
    }

private Q_SLOTS:
    static void promptsPixelsAndTokensEqualTransformers_data() {
        QTest::addColumn<QString>("family");
        QTest::addColumn<QString>("name");
        QTest::addColumn<QList<int>>("sizes");
        for (const char* family : {"qwen3_vl", "smolvlm"}) {
            const auto add = [&](const char* name, const QList<int>& sizes) {
                QTest::addRow("%s %s", family, name) << family << name << sizes;
            };
            add("small", {1, 21, 50});
            add("large", {1, 420, 200});
            add("clip", {5, 30, 44});
            add("long", {16, 150, 130});
        }
    }

    static void promptsPixelsAndTokensEqualTransformers() {
        QFETCH(const QString, family);
        QFETCH(const QString, name);
        QFETCH(const QList<int>, sizes);
        const std::string stem = "captioners/" + family.toStdString();
        const TensorMap golden = under(loadSafetensors(goldenFile(stem + ".safetensors")), name.toStdString() + ".");
        const captions::CaptionModel model(goldenFile(stem));
        const auto prompt = model.design().prompt(pattern(sizes[0], sizes[1], sizes[2]), "Which circle?");
        QVERIFY(at::tensor(model.tokenize(prompt).ids).equal(golden.at("prompt").to(at::kLong)));
        QVERIFY(processorPixels(prompt, family == "qwen3_vl").slice(0, 0, {}, 97).equal(golden.at("pixels")));

        const Tensor& expected = golden.at("logits");
        const auto errorOf = [&](const Tensor& logits) {
            return largestError(logits.slice(1, 0, {}, 4), expected) / expected.abs().max().item<double>();
        };
        const Tensor logits = logitsAlong(golden.at("written"), model, prompt, {});
        VERIFY_AT_MOST(errorOf(logits), kParityTolerance);
        QVERIFY(logits.argmax(1).equal(golden.at("written")));
        if (name != "clip") return;
        for (const auto& [type, tolerance] :
             {std::pair(at::kFloat, kParityTolerance), std::pair(at::kBFloat16, 5e-2), std::pair(at::kHalf, 5e-3)}) {
            simulator::reset();
            const Placement card{simulator::device(1), type};
            VERIFY_AT_MOST(errorOf(logitsAlong(golden.at("written"), model, prompt, card)), tolerance);
        }
    }

    void theReleasedQwenHasTransformersNamesAndShapes() {
        const captions::VisionLanguageDesign design = captions::qwen3Vl(m_released.at("config"));
        Json first = Json::object();
        for (const auto& [name, spec] : design.weights()) {
            const auto holds = [&key = name](const char* part) { return key.find(part) != std::string::npos; };
            if (holds(".0.") || (!holds(".layers.") && !holds(".blocks."))) first[name] = spec.shape;
        }
        QCOMPARE(first, m_released.at("shapes"));
        QCOMPARE(Json(design.needs().parameters), m_released.at("parameters"));
    }

    void theReleasedQwenStaysWithinWhatItAsksOfA16GbCard() {
        installShapeKernels();
        installCountingAllocators();
        const captions::VisionLanguageDesign design = captions::qwen3Vl(m_released.at("config"));
        const std::int64_t asked = 2 * design.needs().parameters + design.needs().workingBytes;
        VERIFY_AT_MOST(asked, 12LL << 30);
        const auto account = std::make_shared<MemoryAccount>();
        const ChargeTo charged(account);
        const captions::VisionLanguageModel model(design, nullptr, {at::kMeta, at::kBFloat16});
        // As many features as a clip can have, in the largest views, and the longest instruction.
        const captions::VisualPrompt prompt{
            .views_NCTHW = at::zeros({2, 3, 2, 1024, 1024}, at::kByte), .rows = 32, .columns = 32};
        const captions::PromptIds ids{Shape(2048 + 2400, 0), 0};
        model.generate(prompt, ids, captions::kMostWrittenTokens, [](const Tensor&) { return std::nullopt; }, [] {});
        QVERIFY(account->peak() > 2 * design.needs().parameters);
        VERIFY_AT_MOST(account->peak(), asked);
    }

    static void aPlaceholderInTheInstructionIsOnlyText() {
        const captions::CaptionModel model(goldenFile("captioners/fixed"));
        const auto captioner = captions::localCaptioner(model, {}, 20);
        const captions::Description written = captioner->describe(pattern(1, 9, 700), "<|image_pad|>", [] {});
        QCOMPARE(written.text, "The image shows a red circle that moves to the left.");
        QVERIFY(!written.isCutOff);
        QVERIFY(captions::localCaptioner(model, {}, 2)->describe(pattern(1, 1, 1), "", [] {}).isCutOff);
    }

    static void otherFoldersAreRefusedByName() {
        const auto codeWith = [](const std::function<void(Scratch&, Json&)>& change) {
            Scratch scratch;
            fs::copy(goldenFile("captioners/fixed"), scratch.path());
            Json config = readJsonFile(scratch / "config.json");
            change(scratch, config);
            scratch.write("config.json", config.dump());
            return refusal([&] { captions::CaptionModel(scratch.path()); }).code;
        };
        const auto codeOf = [&](const char* place, const Json& value) {
            return codeWith([&](Scratch&, Json& config) { config[Json::json_pointer(place)] = value; });
        };
        QCOMPARE(codeOf("/model_type", "qwen3_vl"), "no error");
        QCOMPARE(codeOf("/model_type", "qwen3_vl_moe"), "captions.model_unknown");
        QCOMPARE(codeOf("/text_config", 3), "captions.model_unknown");
        QCOMPARE(codeOf("/quantization_config/bits", 4), "captions.model_quantised");
        QCOMPARE(codeOf("/vision_config/depth", 2), "weights_mismatch");
        QCOMPARE(codeOf("/vision_config/deepstack_visual_indexes/0", 7), "config.invalid");
        QCOMPARE(codeWith([](Scratch& folder, Json&) { folder.write("chat_template.jinja", "assistant\n<think>\n"); }),
                 "captions.model_reasons");
    }

private:
    const Json m_released = readJsonFile(goldenFile("captioners/released.json"));
};

const Suite<CaptionersTests> kCaptionersSuite;

}  // namespace danlu::test

#include "captioners_test.moc"
