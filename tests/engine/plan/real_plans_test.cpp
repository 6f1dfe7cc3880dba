#include "helpers/plan_checks.h"
#include "helpers/training_checks.h"
#include "runner/goal.h"
#include "support/suite.h"

namespace danlu::test {

/// Released models by name, on hardware that is only described.
class RealPlansTests : public QObject {
    Q_OBJECT

    static constexpr const char* kSmallWan = "model.path=Wan-AI/Wan2.1-T2V-1.3B";
    static constexpr const char* kLargeWan = "model.path=Wan-AI/Wan2.1-T2V-14B";

    static Json following(std::vector<std::string> job, const Json& advice) {
        for (const auto& [key, value] : advice.at("settings").items()) job.push_back(key + "=" + value.dump());
        return planByName(job);
    }

private Q_SLOTS:
    static void wan14BFitsConsumerCards_data() {
        QTest::addColumn<QStringList>("settings");
        QTest::newRow("LoRA") << QStringList{"parallel.devices=2x24GiB", "parallel.host_memory=128GiB"};
        QTest::newRow("full") << QStringList{"parallel.devices=8x24GiB", "parallel.host_memory=512GiB",
                                             "train.method=full"};
    }

    static void wan14BFitsConsumerCards() {
        QFETCH(const QStringList, settings);
        std::vector<std::string> job{kLargeWan, "data.width=832", "data.height=480", "data.frames=81"};
        for (const QString& setting : settings) job.push_back(setting.toStdString());
        const Json plan = planByName(job);
        QCOMPARE(plan.at("fits"), true);
        QCOMPARE(plan.at("base_precision"), "same");
        QCOMPARE(plan.at("optimizer"), "adamw");
        VERIFY_AT_MOST(std::abs(plan.at("whole_step_bytes").get<double>() / plan.at("peak_bytes")[0].get<double>() - 1),
                       0.001);

        const Json& rank = plan.at("ranks")[0];
        std::int64_t sum = 0;
        for (const Json& part : rank.at("parts")) sum += part.get<std::int64_t>();
        QCOMPARE(sum, rank.at("needed_bytes").get<std::int64_t>());
        // umT5's table of 256,384 x 4,096 in bf16 is its largest unit.
        QVERIFY(plan.at("phases").at("encode_text")[0] > 2.1e9 && plan.at("phases").at("encode_text")[0] < 2.2e9);
        for (const Json& phase : plan.at("phases")) VERIFY_AT_MOST(phase[0].get<double>(), 24LL << 30);
    }

    static void aHunyuanLoraOf125FramesFitsTwo48GbCards() {
        const Json plan =
            planByName({"model.path=tencent/HunyuanVideo", "train.lora_rank=32", "data.frames=125", "data.width=848",
                        "data.height=480", "parallel.devices=2x48GB", "parallel.host_memory=128GiB"});
        QCOMPARE(plan.at("fits"), true);
        QCOMPARE(plan.at("base_precision"), "same");
        VERIFY_AT_MOST(std::abs(plan.at("whole_step_bytes").get<double>() / plan.at("peak_bytes")[0].get<double>() - 1),
                       0.001);
        for (const Json& phase : plan.at("phases")) VERIFY_AT_MOST(phase[0].get<double>(), 48e9);
    }

    static void whatChangesTheResultIsTheLastResortAndIsSaid() {
        const auto onOneCard = [](const char* model, const char* card, const char* method) {
            return planByName(
                {model, card, method, "data.frames=1", "parallel.offload=[]", "train.batch=1", "preview.every=0"});
        };
        // 14.3 billion weights take 26.6 GiB in bf16.
        const Json lora = onOneCard(kLargeWan, "parallel.devices=1x24GiB", "train.method=lora");
        QVERIFY(lora.at("fits") == true && lora.at("base_precision") == "fp8" && givesReason(lora, "plan.fp8"));
        // 1.42 billion weights take 18 bytes each with AdamW, and 12 with its 8-bit form.
        const Json full = onOneCard(kSmallWan, "parallel.devices=1x22GiB", "train.method=full");
        QVERIFY(full.at("fits") == true && full.at("optimizer") == "adamw8bit" && givesReason(full, "plan.eight_bit"));
        QCOMPARE(onOneCard(kSmallWan, "parallel.devices=1x32GiB", "train.method=full").at("optimizer"), "adamw");
    }

    static void wan14BFitsOne16GbCardInFourBitsWhichAreOnlyAdvised() {
        const std::vector<std::string> job{kLargeWan,        "parallel.devices=1x16GiB", "parallel.offload=[]",
                                           "data.width=832", "data.height=480",          "data.frames=9",
                                           "train.batch=1",  "preview.every=0"};
        const Json refused = planByName(job);
        QVERIFY(refused.at("fits") == false && givesReason(refused, "plan.fits_in_nf4"));
        const Json plan = following(job, refused.at("advice").back());
        QVERIFY(plan.at("fits") == true && plan.at("base_precision") == "nf4" && plan.at("offload").empty());
        QVERIFY(givesReason(plan, "plan.nf4") && givesReason(plan, "plan.four_bits_harm"));
    }

    static void wan14BNeedsNoOffloadOnA32GbCardBesideA16GbOne() {
        const Json plan = planByName({kLargeWan, "parallel.devices=1x32GiB,1x16GiB", "parallel.offload=[]",
                                      "data.width=832", "data.height=480", "data.frames=33", "preview.every=0"});
        QVERIFY(plan.at("fits") == true && plan.at("base_precision") == "same" &&
                givesReason(plan, "plan.shards_by_memory"));
        QVERIFY(plan.at("precision") == "bf16" && plan.at("offload").empty());
        VERIFY_AT_MOST(std::abs(plan.at("whole_step_bytes").get<double>() / plan.at("peak_bytes")[0].get<double>() - 1),
                       0.001);
    }

    static void aSlowCardGetsFewerSamples() {
        const auto on = [](const std::string& cards) {
            return planByName({kSmallWan, "parallel.devices=" + cards, "train.batch=6", "data.frames=17",
                               "parallel.host_memory=64GiB", "preview.every=0"});
        };
        const Json both = on("1xRTX4090,1xRTX3090");
        QVERIFY(givesReason(both, "plan.samples_by_speed"));
        VERIFY_AT_MOST(both.at("step_seconds").get<double>(), 0.8 * on("1xRTX4090").at("step_seconds").get<double>());
    }

    static void aCardThatHoldsTheOthersBackIsNamed() {
        // Beside a third card, the two fast ones cannot share the batch's one clip.
        const std::vector<std::string> job{kSmallWan, "parallel.devices=2xRTX4090,1xRTX3060", "train.batch=1",
                                           "parallel.host_memory=64GiB"};
        const Json plan = planByName(job);
        QVERIFY(plan.at("fits") == true && givesReason(plan, "plan.faster_without"));
        const Json without = following(job, plan.at("advice").at(0));
        QCOMPARE(without.at("ranks").size(), 2U);
        QVERIFY(without.at("step_seconds") < plan.at("step_seconds"));
    }

    static void hunyuanVideoIsNeverGivenFp16Unasked() {
        const auto precisionOf = [](const char* model) {
            return planByName({model, "parallel.devices=4xV100-32GB", "parallel.host_memory=256GiB", "data.frames=1",
                               "parallel.sequence=1", "preview.every=0"})
                .at("precision");
        };
        QCOMPARE(precisionOf("model.path=tencent/HunyuanVideo"), "fp32");
        QCOMPARE(precisionOf(kSmallWan), "fp16");
    }

    static void paddedHeadsCostTimeAndNoSplitBeatsTheChosenOne() {
        const auto secondsWith = [](const std::string& lever) {
            return planByName({kSmallWan, "parallel.devices=8xRTX4090", "parallel.host_memory=512GiB", "train.batch=4",
                               "preview.every=0", lever})
                .at("step_seconds")
                .get<double>();
        };
        // Twelve heads on eight cards are computed as sixteen, and attention is most of the work.
        const double padded = secondsWith("parallel.sequence=8");
        const double byFour = secondsWith("parallel.sequence=4");
        QVERIFY(padded > 1.2 * byFour);
        VERIFY_AT_MOST(secondsWith("train.steps=1"), std::min(byFour, secondsWith("parallel.sequence=2")));
    }

    static void eachCardIsHeldToItsOwnBudget() {
        const auto on = [](const std::string& cards) {
            return planByName({kSmallWan, "parallel.devices=" + cards, "train.batch=3", "parallel.micro_batch=2",
                               "parallel.checkpointing=full", "parallel.sequence=1", "parallel.offload=[]",
                               "parallel.stage=0", "train.base_precision=same", "preview.every=0"});
        };
        // The first card gets two clips and the second one.
        const Json ample = on("2x80GiB").at("ranks");
        QVERIFY(ample[1].at("needed_bytes") < ample[0].at("needed_bytes"));
        const std::string small = "1x" + ample[1].at("needed_bytes").dump() + "B";
        QCOMPARE(on("1x80GiB," + small).at("fits"), true);
        // In the other order, the larger card still takes the most.
        const Json turned = on(small + ",1x80GiB");
        QCOMPARE(turned.at("fits"), true);
        QVERIFY(turned.at("ranks")[0].at("needed_bytes") < turned.at("ranks")[1].at("needed_bytes"));
    }

    static void adviceCoversPreviewsThatWereSetApart() {
        const std::vector<std::string> job{kSmallWan, "parallel.devices=1x4GiB", "parallel.host_memory=32GiB",
                                           "data.frames=161", "preview.frames=401"};
        const Json plan = planByName(job);
        QCOMPARE(plan.at("fits"), false);
        QCOMPARE(plan.at("advice").size(), 2U);
        for (const Json& advice : plan.at("advice")) QCOMPARE(following(job, advice).at("fits"), true);
        // The most that fit, not merely some number that does.
        Json more = plan.at("advice")[0];
        for (Json& frames : more.at("settings")) frames = frames.get<int>() + 4;
        QCOMPARE(following(job, more).at("fits"), false);
    }

    static void tooLittleRamIsNamedAsTheCause() {
        const Json plan =
            planByName({kLargeWan, "parallel.devices=8x24GiB", "parallel.host_memory=32GiB", "train.method=full",
                        "data.frames=1", "data.width=64", "data.height=64", "parallel.sequence=1"});
        QCOMPARE(plan.at("reasons").at(0).at("code"), "nothing_fits_ram");
        QCOMPARE(plan.at("advice").back().at("settings").at("train.method"), "lora");
    }

    static void aGoalKeepsEveryCardBusyAndPreviewsCheap() {
        for (const std::string goal : {"style", "subject", "motion"}) {
            const Json plan = planByName({kSmallWan, "parallel.devices=3x48GiB", "goal=" + goal, "train.steps=2400",
                                          "preview.prompts=['a', 'b', 'c', 'd']"});
            const Json& job = plan.at("job");
            QCOMPARE(job.at("train.batch"), 3);
            QCOMPARE(job.at("train.steps"), 2400);
            const double previews = (std::ceil(2400 / job.at("preview.every").get<double>()) + 1) *
                                    plan.at("preview_seconds").get<double>();
            VERIFY_AT_MOST(previews / (previews + 2400 * plan.at("step_seconds").get<double>()), 0.1);
        }
        // A run too short for that still has four saves to choose from, each with its preview.
        const Json brief =
            planByName({kSmallWan, "parallel.devices=3x48GiB", "goal=subject", "train.steps=80"}).at("job");
        QVERIFY(brief.at("train.save_every") == 20 && brief.at("preview.every") == 20);
        // 1,000 s of steps pay for eight previews of 10 s, but for none of 500 s.
        QCOMPARE(previewInterval(50, 1000, 1, 10), 150);
        QCOMPARE(previewInterval(50, 1000, 1, 500), 1000);
        QCOMPARE(previewInterval(50, 1000, 1, 0.1), 50);
    }
};

const Suite<RealPlansTests> kRealPlansSuite;

}  // namespace danlu::test

#include "real_plans_test.moc"
