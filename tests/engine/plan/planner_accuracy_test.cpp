#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "plan/report.h"
#include "support/suite.h"
#include "tasks/video/video_encodings.h"

namespace danlu::test {

/// The phases around the step, on the simulated accelerator. The conformance suite covers the step itself.
class PlannerAccuracyTests : public QObject {
    Q_OBJECT

    static constexpr double kWorstError = 0.05;

    static double highest(const Json& bytes) { return std::ranges::max(bytes.get<std::vector<double>>()); }

private Q_SLOTS:
    static void aPreviewWithRoomIsPredicted() {
        const SmallJob job;
        job.train({"model.path=starter", "train.steps=1", "preview.every=1", "preview.width=96", "preview.height=64"},
                  [](JobSetup& /*setup*/, PoolOptions& pool) { pool = simulatedRanks(2); });
        const Json preview = job.events("rehearsal").at(0).at("phases").at("preview");
        VERIFY_AT_MOST(std::abs(highest(preview.at("predicted_bytes")) / highest(preview.at("peak_bytes")) - 1),
                       kWorstError);
    }

    static void encodersAndValidationArePredictedToo() {
        const SmallJob job;
        JobSetup setup = JobSetup::from(job.settings({"model.path=starter", "data.width=96", "data.height=64",
                                                      "parallel.devices=cpu:1", "validation.samples=2"}));
        SampleSet samples = collectSamples(setup.job, *setup.model);
        const Plan plan = setup.plan(samples);
        Session session(simulatedRanks(1), plan.chosen.strategy);
        const auto errorIn = [&](const std::string& phase) {
            std::int64_t peak = 0;
            session.pool().run([&](Rank& rank) {
                peak = rank.peakBytes();
                rank.resetPeak();
            });
            return std::abs(highest(plan.phases().at(phase)) / static_cast<double>(peak) - 1);
        };
        const Progress ignored = [](std::int64_t /*done*/, std::int64_t /*total*/) {};
        const EncodingCache cache(job.output(), at::kFloat);
        cache.addCaptions(session.pool(), encodingsOf(videoModel(*setup.model)).get().captions, samples.captions(),
                          ignored);
        VERIFY_AT_MOST(errorIn("encode_text"), kWorstError);
        const LoadExample load =
            setup.task.source->encode(samples, {&setup.job, &session.pool(), cache, {}, ignored, ignored}).load;
        VERIFY_AT_MOST(errorIn("encode_media"), kWorstError);

        const Trainee trainee = traineeFor(setup.job, *setup.model, plan.precision);
        session.load(trainee, setup.job.optimizer);
        session.evaluate(
            batchOf(SampleSchedule(samples, setup.job.draws, 0).validation(), *setup.model, load, at::kFloat));
        VERIFY_AT_MOST(errorIn("validation"), kWorstError);
    }
};

const Suite<PlannerAccuracyTests> kPlannerAccuracySuite;

}  // namespace danlu::test

#include "planner_accuracy_test.moc"
