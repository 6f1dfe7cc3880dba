#include "prepare/schedule.h"

#include "helpers/training_checks.h"
#include "support/suite.h"
#include "train/optimizers/learning_rate.h"

namespace danlu::test {

class ScheduleTests : public QObject {
    Q_OBJECT

    /// Nine clips, and an image that repeats twice.
    static SampleSet mixedSamples() {
        SampleSet samples{.training = std::vector<Sample>(9, {.bucket = {9, 64, 64}})};
        samples.training.push_back({.bucket = {1, 64, 64}, .repeats = 2});
        return samples;
    }

    static Tensor drawSigmas(DrawSettings settings) {
        const SampleSet samples = mixedSamples();
        settings.batch = 4000;
        std::vector<double> sigmas;
        for (const Draw& draw : SampleSchedule(samples, settings, 1).batch(1)) sigmas.push_back(draw.sigma);
        return at::tensor(sigmas);
    }

private Q_SLOTS:
    static void everyEpochHasEverySampleAsOftenAsItRepeats() {
        const SampleSet samples = mixedSamples();
        for (const int batch : {1, 4, 25}) {
            SampleSchedule schedule(samples, {.batch = batch}, 5);
            std::vector<const Sample*> stream;
            for (int step = 1; step <= 11; ++step) {
                for (const Draw& draw : schedule.batch(step)) stream.push_back(draw.sample);
            }
            for (auto epoch = stream.begin(); epoch != stream.end(); epoch += 11) {
                for (const Sample& sample : samples.training)
                    QCOMPARE(std::count(epoch, epoch + 11, &sample), sample.repeats);
            }
        }
    }

    static void aStepDoesNotDependOnThoseBeforeIt() {
        const SampleSet samples = mixedSamples();
        SampleSchedule fromTheStart(samples, {.batch = 3}, 5);
        for (int step = 1; step < 20; ++step) {
            const std::vector<Draw> expected = fromTheStart.batch(step);
            const std::vector<Draw> resumed = SampleSchedule(samples, {.batch = 3}, 5).batch(step);
            for (std::size_t slot = 0; slot < 3; ++slot) {
                QCOMPARE(resumed[slot].sample, expected[slot].sample);
                QCOMPARE(resumed[slot].random.bits(), expected[slot].random.bits());
            }
        }
    }

    static void noiseLevelsFollowTheirDistribution() {
        const auto quantile = [](const Tensor& sigmas, double share) { return sigmas.quantile(share).item<double>(); };
        // A shift of 3 maps 1/4 to 1/2, and 1/2 to 3/4.
        VERIFY_AT_MOST(std::abs(quantile(drawSigmas({.shift = 3}), 0.25) - 0.5), 0.03);
        VERIFY_AT_MOST(std::abs(quantile(drawSigmas({.shift = 3}), 0.5) - 0.75), 0.03);
        // One standard deviation above the mean, through the sigmoid.
        VERIFY_AT_MOST(std::abs(quantile(drawSigmas({.logitNormal = true}), 0.8413) - 0.7311), 0.02);
        const Tensor limited = drawSigmas({.logitNormal = true, .shift = 5, .lowestSigma = 0.2, .highestSigma = 0.875});
        QVERIFY(quantile(limited, 0) >= 0.2 && quantile(limited, 0) < 0.3);
        QVERIFY(quantile(limited, 1) <= 0.875 && quantile(limited, 1) > 0.87);
    }

    static void captionsAreDroppedAtTheirRate() {
        const SampleSet samples = mixedSamples();
        const std::vector<Draw> draws = SampleSchedule(samples, {.batch = 4000, .captionDropout = 0.1}, 1).batch(1);
        VERIFY_AT_MOST(std::abs(std::ranges::count_if(draws, &Draw::dropsCaption) - 400), 60);
    }

    static void roundsKeepBucketsAndExpertsApart() {
        const Bucket clip{9, 64, 64};
        const Bucket image{1, 64, 64};
        const std::vector<RoundAssignment> rounds =
            dealRounds(std::array{clip, image, clip, clip, clip}, std::array{0, 0, 1, 0, 0}, 2, 2);
        using Slots = std::vector<std::vector<int>>;
        QCOMPARE(rounds.size(), 3U);
        QCOMPARE(rounds[0].slotsByTeam, (Slots{{1}, {0, 3}}));
        QCOMPARE(rounds[1].slotsByTeam, (Slots{{4}, {}}));
        QCOMPARE(rounds[2].slotsByTeam, (Slots{{2}, {}}));
        QCOMPARE(rounds[2].expert, 1);
    }

    static void learningRates() {
        QCOMPARE(learningRateAt({2, "cosine", 4}, 1, 104), 0.5);
        QCOMPARE(learningRateAt({2, "cosine", 4}, 5, 104), 2.0);
        QCOMPARE(learningRateAt({2, "cosine", 4}, 55, 104), 1.0);
        QCOMPARE(learningRateAt({2, "linear", 0}, 76, 100), 0.5);
        QCOMPARE(learningRateAt({2, "constant", 0}, 100, 100), 2.0);
    }
};

const Suite<ScheduleTests> kScheduleSuite;

}  // namespace danlu::test

#include "schedule_test.moc"
