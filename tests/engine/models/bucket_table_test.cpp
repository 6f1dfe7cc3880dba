#include <set>

#include "dataset/buckets/resolutions.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "job/settings.h"
#include "prepare/frame_masks.h"
#include "prepare/schedule.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

/// `data.bucket_config` and `train.mask_ratios`, against Open-Sora's own code.
class BucketTableTests : public QObject {
    Q_OBJECT

    static constexpr Geometry kGeometry{.sideMultiple = 8, .frameStride = 1, .trimsSides = true};

    const Json m_golden = readJsonFile(goldenFile("opensora/buckets.json"));

    [[nodiscard]] DataSource source() const {
        DataSource source;
        source.frameInterval = 3;
        for (const auto& [resolution, lengths] : m_golden.at("bucket_config").items()) {
            for (const auto& [frames, rule] : lengths.items()) {
                source.bucketRules.push_back({resolution, std::stoi(frames), rule[0], rule.back().get<int>()});
            }
        }
        return source;
    }

    static PictureTrack itemOf(int frames, int height, int width) {
        return {.width = width, .height = height, .frames = frames, .seconds = frames / 24.0};
    }

    /// Copies of one item, each at every bucket that it may fall into.
    void add(SampleSet& samples, const PictureTrack& item, int copies) const {
        for (int copy = 0; copy < copies; ++copy) {
            for (const RuledBucket& each : applyBucketRules(item, source(), kGeometry, samples.training.size())) {
                samples.training.push_back({.bucket = each.bucket, .chance = each.chance});
            }
        }
    }

private Q_SLOTS:
    void sizesAreTheMakers() {
        Json ours;
        for (const Resolution& resolution : allResolutions()) {
            Json sizes;
            for (const auto& [ratio, height, width] : resolution.sizes) sizes.push_back({ratio, height, width});
            ours[resolution.name] = {resolution.pixels, sizes};
        }
        QCOMPARE(ours.size(), m_golden.at("resolutions").size());
        for (const std::string& name : findSetting("data.bucket_config").choices) {
            QCOMPARE(ours.at(name), m_golden.at("resolutions").at(name));
        }
    }

    void bucketsAndTheirChancesAreTheMakers() {
        for (const Json& each : m_golden.at("cases")) {
            const Json& size = each.at("item");
            Json ours = Json::array();
            for (const auto& [bucket, chance] :
                 applyBucketRules(itemOf(size[0], size[1], size[2]), source(), kGeometry, 0)) {
                ours.push_back({bucket.frames, bucket.height, bucket.width, chance.batch,
                                std::round((chance.to - chance.from) * 1e9) / 1e9});
            }
            QCOMPARE(ours, each.at("buckets"));
        }
    }

    void anItemWithoutABucketIsToldWhy() {
        const Message tooShort = explainNoBucket(itemOf(48, 720, 1280), source());
        QCOMPARE(tooShort.code, "no_bucket_so_short");
        QCOMPARE(tooShort.arguments.at("needed"), Json(49));
        QCOMPARE(explainNoBucket(itemOf(60, 171, 172), source()).code, "no_bucket_so_small");
        DataSource demoting = source();
        demoting.bucketRules = {{"144p", 16, 1, 2}, {"144p", 32, 0, 0}};
        QCOMPARE(explainNoBucket(itemOf(100, 720, 1280), demoting).code, "no_bucket_keeps");
        QCOMPARE(explainNoBucket(itemOf(1, 720, 1280), demoting).code, "no_bucket_for_pictures");
    }

    void anEpochDrawsEachItemOnceInBatchesOfOneEntry() {
        constexpr int kClips = 2000;
        SampleSet samples;
        add(samples, itemOf(49, 720, 1280), kClips);
        SampleSchedule schedule(samples, {}, 3);
        std::map<std::string, double> shares;
        std::set<std::uint64_t> seen;
        int shortBatches = 0;
        for (std::int64_t step = schedule.stepsIn(1); step >= 1; --step) {
            const std::vector<Draw> draws = schedule.batch(step);
            const BucketChance& entry = *draws.front().sample->chance;
            QVERIFY(std::ssize(draws) <= entry.batch);
            shortBatches += std::ssize(draws) < entry.batch ? 1 : 0;
            for (const Draw& draw : draws) {
                QCOMPARE(draw.sample->chance->rule, entry.rule);
                QVERIFY(seen.insert(draw.sample->chance->item).second);
                shares[entry.rule] += 1.0 / kClips;
            }
        }
        QCOMPARE(std::ssize(seen), kClips);
        QVERIFY(shortBatches <= std::ssize(shares));
        const std::map<std::string, double> expected{
            {"720p.16", 0.6}, {"240p.16", 0.12}, {"256.16", 0.14}, {"144p.16", 0.14}};
        for (const auto& [rule, share] : expected) VERIFY_AT_MOST(std::abs(shares[rule] - share), 0.03);
    }

    void aStepIsTheSameAfterResumingAndBucketsChangeWithTheEpoch() {
        SampleSet samples;
        add(samples, itemOf(1, 1080, 1920), 1);
        add(samples, itemOf(97, 1280, 720), 2);
        SampleSchedule fromTheStart(samples, {}, 3);
        std::set<const Sample*> seen;
        for (int step = 1; step <= 150; ++step) {
            const std::vector<Draw> expected = fromTheStart.batch(step);
            const std::vector<Draw> resumed = SampleSchedule(samples, {}, 3).batch(step);
            QVERIFY(!expected.empty() && std::ranges::equal(resumed, expected, {}, &Draw::sample, &Draw::sample));
            for (const Draw& draw : expected) seen.insert(draw.sample);
        }
        QCOMPARE(seen.size(), samples.training.size());
        for (int epochs = 5; epochs >= 1; --epochs) {
            const std::int64_t last = fromTheStart.stepsIn(epochs);
            QCOMPARE(fromTheStart.epochsAfter(last), epochs);
            QCOMPARE(fromTheStart.epochsAfter(last - 1), epochs - 1);
            QCOMPARE(fromTheStart.batch(last).front().sample,
                     SampleSchedule(samples, {}, 3).batch(last).front().sample);
        }
    }

    void masksAreAsFrequentAsTheMakers() {
        constexpr int kDraws = 20000;
        const auto ratios = m_golden.at("mask_ratios").get<std::map<std::string, double>>();
        std::map<std::string, int> counts;
        for (int i = 0; i < kDraws; ++i) {
            std::string mask(8, '.');
            for (const int frame : drawHeldFrames(ratios, 8, Random(1).at(i))) mask.at(frame) = 'x';
            ++counts[mask];
        }
        QCOMPARE(counts.size(), m_golden.at("masks").size());
        for (const auto& [mask, count] : counts) {
            const double expected = m_golden.at("masks").at(mask).get<double>() * kDraws;
            VERIFY_AT_MOST(std::abs(count - expected), 4 * std::sqrt(expected));
        }
    }

    static void someFrameIsAlwaysGenerated() {
        for (const int frames : {1, 2})
            QVERIFY(drawHeldFrames({{"mask_quarter_head_tail", 1}}, frames, Random(1)).empty());
    }

    static void malformedTablesAreRefused() {
        for (const char* assignment :
             {"data.bucket_config={ 200p.16 = [1.0, 2] }", "data.bucket_config={ 240p.16 = [1.5, 2] }",
              "data.bucket_config={ 240p.16 = [0.5] }", "data.bucket_config={ 240p.long = [0.5, 2] }",
              "data.bucket_config={ 240p.99999999999 = [0.5, 2] }", "data.bucket_config=240p",
              "train.mask_ratios={ mask_no = 0.5 }", "train.mask_ratios={ mask_all = 1 }"}) {
            QVERIFY2(refusal([&] { JobFile(fs::path("/")).assign(assignment); }).code != "no error", assignment);
        }
    }
};

const Suite<BucketTableTests> kBucketTableSuite;

}  // namespace danlu::test

#include "bucket_table_test.moc"
