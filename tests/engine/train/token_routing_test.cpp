#include "nn/token_routing.h"

#include <algorithm>

#include "helpers/encoder_checks.h"
#include "helpers/plan_checks.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "models/api/loss_inputs.h"
#include "models/catalogue.h"
#include "models/families/hunyuan/objective.h"
#include "models/families/hunyuan/text_encoders.h"
#include "models/families/krea2/dit.h"
#include "models/families/krea2/pipeline.h"
#include "models/families/zimage/dit.h"
#include "models/families/zimage/pipeline.h"
#include "runner/acceptance/check.h"
#include "support/suite.h"

namespace danlu::test {

class TokenRoutingTests : public QObject {
    Q_OBJECT

    static constexpr int kSlots = 3;

    /// A miniature and its route, as in tests/reference/token_routing.py.
    struct Case {
        explicit Case(const std::string& family)
            : name(family), golden(under(loadSafetensors(goldenFile("token_routing.safetensors")), family + ".")) {
            ModelSource source{goldenFile(name == "ti2v" ? "wan/variants/ti2v" : name + "/model")};
            if (name == "zimage" || name == "krea2") source.variant = name == "zimage" ? zimage::kBase : krea2::kRaw;
            model = openModel(source);
            const Json config = model->files().config(kTransformer);
            if (name == "hunyuan") {
                const auto parsed = hunyuan::DitConfig::parse(config);
                layout = hunyuan::flowLayout(parsed);
                pooled = at::ones({parsed.pooledWidth});
            } else if (name == "zimage") {
                layout = zimage::flowLayout(zimage::DitConfig::parse(config));
            } else if (name == "krea2") {
                layout = krea2::flowLayout(krea2::DitConfig::parse(config));
            } else {
                layout = wan::flowLayout(wan::DitConfig::parse(config));
                if (name == "wan") route.blocksBefore = 0;
            }
        }

        [[nodiscard]] Batch batch(int step) const {
            const auto load = [this, step](std::span<const int> own, const Rank& rank) {
                const Tensor chosen = at::tensor(std::vector(own.begin(), own.end()));
                const auto pick = [&](const char* key) { return golden.at(key).index_select(0, chosen); };
                FlowConditions conditions;
                std::vector<Random> randoms;
                for (const int slot : own) {
                    const Tensor& text = golden.at(c10::str("text.", slot));
                    conditions.texts.push_back(pooled.defined() ? hunyuan::asEncoded({text, pooled})
                                                                : TensorMap{{"text", text}});
                    randoms.emplace_back(kSlots * step + slot);
                }
                if (name == "ti2v") conditions.held_B = pick("held");
                TensorMap inputs = flowTrainingInputs(layout, pick("latents"), pick("noise"), pick("sigma"), conditions,
                                                      {rank.device});
                inputs[kRoutingKeys] = routingKeys(randoms);
                if (golden.contains("mask")) inputs[kLossWeights] = layout.toPatches(pick("mask"));
                return inputs;
            };
            return {std::vector<Bucket>(kSlots), std::vector<int>(kSlots), std::vector<std::string>(kSlots), load};
        }

        std::string name;
        TensorMap golden;
        std::unique_ptr<Model> model;
        FlowLayout layout;
        Tensor pooled;
        TokenRoute route{.skipping = 0.4, .blocksBefore = 1};
    };

private Q_SLOTS:
    static void threeStepsFollowDiffusers_data() {
        QTest::addColumn<QString>("family");
        QTest::addColumn<int>("ranks");
        for (const char* family : {"wan", "ti2v", "hunyuan", "zimage", "krea2"}) {
            // Four ranks divide neither all of the tokens nor those that stay.
            for (const int ranks : {1, 4}) QTest::addRow("%s, split over %d", family, ranks) << family << ranks;
        }
    }

    static void threeStepsFollowDiffusers() {
        QFETCH(const QString, family);
        QFETCH(const int, ranks);
        const Case test(family.toStdString());
        Strategy strategy{.sequence = ranks, .microBatch = 2};
        strategy.checkpointAll(ranks == 1 ? Checkpointing::None : Checkpointing::Selective);
        const Component& whole = test.model->trainable();
        const Component routed{withTokenRoute(whole.network, test.route), whole.weights};
        Session session(cpuRanks(ranks), strategy);
        session.load(pretrained(routed, test.model->loss(), {}, true), {.weightDecay = 0.01, .maxGradNorm = 1});
        double worst = 0;
        for (int step = 0; step < test.golden.at("loss").size(0); ++step) {
            const StepResult result = session.step(test.batch(step), 1e-3);
            QVERIFY(result.isFinite());
            const Tensor losses = at::tensor(result.losses) / test.golden.at("loss")[step];
            const double norm = result.gradNorm / test.golden.at("grad_norm")[step].item<double>();
            worst = std::max({worst, (losses - 1).abs().max().item<double>(), std::abs(norm - 1)});
        }
        qInfo() << "off by" << worst;
        VERIFY_AT_MOST(worst, kParityTolerance);
    }

    /// The loss without a route is compared with diffusers' in MiniMax-H3's own suite.
    static void theLossOfPictureAndSoundIsThatOfAMaskOnTheTokensThatStay() {
        const Unit loss = openModel({goldenFile("minimax/model")})->loss();
        const auto draw = [](const char* name, const Shape& shape) { return Random(0).at(name).normal(shape); };
        const Tensor staying = at::tensor(Shape{0, 3, 1, 2}).view({2, 2});
        const Tensor index = staying.unsqueeze(2).expand({-1, -1, 3});
        TensorMap routed{{"target", draw("target", {2, 4, 3})},
                         {"sound_target", draw("sound", {2, 5, 2})},
                         {"sound_weights", at::ones({2})},
                         {"guidance", at::tensor(3.0)}};
        TensorMap masked = routed;
        routed[kStayingTokens] = staying;
        for (const char* name : {kLossWeights, kBaseWeights}) {
            routed[name] = draw(name, {2, 4, 3}).sigmoid();
            masked[name] = routed.at(name) * at::zeros({2, 4, 3}).scatter(1, index, 2);
        }
        for (const char* name : {"prediction", kUncaptionedPrediction, kBasePrediction}) {
            const Tensor picture = draw(name, {2, 4, 3});
            const Tensor sound = draw(name, {2, 10});
            masked[name] = at::cat({picture.flatten(1), sound}, 1);
            routed[name] = at::cat({picture.gather(1, index).flatten(1), sound}, 1);
        }
        Pass pass;
        const auto lossOf = [&](const TensorMap& inputs) { return loss.run(Weights(inputs), inputs, pass).at("loss"); };
        VERIFY_AT_MOST((lossOf(routed) / lossOf(masked) - 1).abs().max().item<double>(), kParityTolerance);
    }

    /// At this share, the runs have one token or two.
    static void everyTokenHasTheSameChanceAndNoGapIsWide() {
        constexpr int kSamples = 2000;
        constexpr int kTokens = 20;
        std::vector<Random> randoms;
        randoms.reserve(kSamples);
        for (int sample = 0; sample < kSamples; ++sample) randoms.emplace_back(sample);
        const Unit start = withTokenRoute({Unit{.isRoutable = true}}, {.skipping = 0.25}).front();
        const TensorMap inputs{{"x", at::zeros({kSamples, kTokens, 1})},
                               {"rotary", at::zeros({1, kTokens, 1})},
                               {kRoutingKeys, routingKeys(randoms)}};
        Pass pass;
        const Tensor staying = start.run(Weights(inputs), inputs, pass).at(kStayingTokens);
        QCOMPARE(staying.size(1), 15);
        QVERIFY(staying.diff().min().item<int>() >= 1 && staying.diff().max().item<int>() <= 3);
        // That is four standard deviations.
        VERIFY_AT_MOST((staying.flatten().bincount() / kSamples - 0.75).abs().max().item<double>(), 0.04);
    }

    /// Without learning, only the route can tell two jobs apart.
    static void validationAndPreviewsUseAllTokens() {
        const auto run = [](const char* routing) {
            const SmallJob job;
            job.train({routing, "train.routing_margin=0", "train.steps=1", "train.learning_rate=0",
                       "validation.samples=1", "validation.every=1", "preview.every=1", "preview.steps=2",
                       "preview.prompts=['a kite']"});
            std::map<fs::path, std::string> previews;
            for (const auto& entry : fs::recursive_directory_iterator(job.output() / "previews")) {
                if (entry.is_regular_file()) previews[entry.path().filename()] = readFile(entry.path());
            }
            return std::tuple(job.column("step", "loss"), job.column("validation", "loss"), previews);
        };
        const auto [plainLoss, plainValidation, plainPreviews] = run("train.token_routing=0");
        const auto [loss, validation, previews] = run("train.token_routing=0.5");
        QVERIFY(loss != plainLoss);
        QVERIFY(!validation.empty() && validation == plainValidation);
        QVERIFY(!previews.empty() && previews == plainPreviews);
    }

    static void aRouteThatCannotBeIsRefused() {
        const auto tooWide = [] { SmallJob().train({"train.token_routing=0.5", "train.routing_margin=2"}); };
        QCOMPARE(failureOf(tooWide).code, "routing_margin_too_wide");
        const Network network = openModel({goldenFile("opensora/model")})->trainable().network;
        QCOMPARE(failureOf([&] { std::ignore = routeFor({.skipping = 0.5}, network); }).code, "routing_unsupported");
    }

    static void theAcceptanceRunChecksIt() {
        const Scratch scratch;
        const acceptance::Testbed testbed("cpu:2", true, scratch.path());
        acceptance::Checks checks;
        acceptance::addMethodChecks(checks, testbed);
        std::erase_if(checks, [](const auto& check) { return check.name.find("/routing") == std::string::npos; });
        QVERIFY(!checks.empty());
        for (const acceptance::Check& check : checks) {
            const Json verdict = check.run();
            QVERIFY2(verdict.at("passed") == true, verdict.dump().c_str());
        }
    }

    static void thePlannerOffersItForLongSteps() {
        const auto planWith = [](const char* setting) {
            return planByName({"model.path=Wan-AI/Wan2.1-T2V-1.3B", "parallel.devices=1xRTX4090", "train.batch=2",
                               "data.frames=81", "parallel.host_memory=64GiB", "parallel.checkpointing=full",
                               "parallel.offload=[]", "parallel.micro_batch=1", "preview.every=0", setting});
        };
        const Json plain = planWith("train.token_routing=0");
        const Json offer = plain.at("advice").back();
        QVERIFY(offer.at("settings") == Json({{"train.token_routing", 0.5}}));
        const Json routed = planWith("train.token_routing=0.5");
        QVERIFY(routed.at("reasons").dump().find("plan.token_routing") != std::string::npos);
        QVERIFY(routed.at("reasons").dump().find("plan.faster_with_routing") == std::string::npos);
        const double saved = 1 - routed.at("step_seconds").get<double>() / plain.at("step_seconds").get<double>();
        // 28 of the 30 blocks do half of their products and a quarter of their attention.
        QVERIFY(saved > 0.5 * 28 / 30 && saved < 0.75 * 28 / 30);
        VERIFY_AT_MOST(std::abs(offer.at("reason").at("arguments").at("percent").get<double>() - 100 * saved), 1);
    }
};

const Suite<TokenRoutingTests> kTokenRoutingSuite;

}  // namespace danlu::test

#include "token_routing_test.moc"
