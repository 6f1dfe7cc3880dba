#include "conformance/miniature.h"
#include "helpers/idle_card.h"
#include "helpers/training_checks.h"
#include "support/suite.h"

namespace danlu::test {

/// Whole jobs of every miniature on simulated cards: stopped, resumed under another plan, and exported.
class ConformanceJobsTests : public QObject {
    Q_OBJECT

    static constexpr int kSteps = 4;

    static Assignments settingsOf(SmallJob& job, const std::string& method) {
        return currentMiniature().describe(job.scratch()) +
               Assignments{"train.method=" + method,  c10::str("train.steps=", kSteps),
                           "train.batch=5",           "train.learning_rate=0.001",
                           "train.schedule=constant", "train.warmup_steps=0",
                           "train.save_every=2",      "validation.samples=1",
                           "validation.every=2",      "validation.epochs=0",
                           "export.from=last"};
    }

    static double worstRatio(const Json& values, const Json& reference) {
        if (values.size() != reference.size() || values.empty()) return 1;
        double worst = 0;
        for (std::size_t index = 0; index < values.size(); ++index)
            worst = std::max(worst, std::abs(values[index].get<double>() / reference[index].get<double>() - 1));
        return worst;
    }

    /// The setting with which another job begins where this one ended.
    static std::string beginningFrom(const SmallJob& job) {
        const fs::path folder = JobFolder(job.output()).exported();
        const bool isAdapter = std::ranges::any_of(
            fs::directory_iterator(folder),
            [](const fs::directory_entry& entry) { return entry.path().filename().string().starts_with("adapter"); });
        return (isAdapter ? "train.initial_lora=" : "model.path=") + folder.string();
    }

private Q_SLOTS:
    static void aResumedJobFollowsAnUndisturbedOneAndItsExportHoldsWhatItLearnt_data() { addMiniatureRows(); }
    static void aResumedJobFollowsAnUndisturbedOneAndItsExportHoldsWhatItLearnt() {
        for (const std::string method : {"lora", "full"}) {
            SmallJob plain;
            trainOnCards(
                plain, 1,
                settingsOf(plain, method) + Assignments{"parallel.micro_batch=1", "parallel.checkpointing=none"});

            SmallJob resumed;
            const Assignments settings = settingsOf(resumed, method);
            resumed.listener = [&](const Json& event) {
                if (event.at("event") == "step" && event.at("step") == 1) JobFolder(resumed.output()).send({});
            };
            trainOnCards(resumed, 2,
                         settings + Assignments{"parallel.stage=2", "parallel.checkpointing=selective",
                                                "parallel.micro_batch=3"});
            QVERIFY(std::ssize(resumed.events("step")) < kSteps);
            trainOnCards(
                resumed, 3,
                settings + Assignments{"parallel.stage=3", "parallel.checkpointing=full", "parallel.micro_batch=2",
                                       "parallel.offload=['weights', 'optimizer', 'activations']"});
            for (const char* key : {"loss", "grad_norm"})
                VERIFY_AT_MOST(worstRatio(resumed.column("step", key), plain.column("step", key)), kParityTolerance);
            VERIFY_AT_MOST(distance(resumed.state(kSteps), plain.state(kSteps)), kParityTolerance);

            // Validation always draws the same noise, so a job that learns nothing measures the export that it is
            // given.
            SmallJob next;
            trainOnCards(next, 1,
                         settingsOf(next, method) + Assignments{beginningFrom(resumed), "train.steps=1",
                                                                "train.learning_rate=1e-12", "validation.every=1"});
            const auto losses = plain.column("validation", "loss").get<std::vector<double>>();
            const double learntInTwoSteps = std::abs(losses.back() - losses.front());
            VERIFY_AT_MOST(std::abs(next.column("validation", "loss").at(0).get<double>() - losses.back()),
                           0.05 * learntInTwoSteps);
        }
    }

    /// The miniatures take the bases in turn.
    static void previewsOnAnIdleCardAreThoseOfTheJobsOwn_data() {
        QTest::addColumn<int>("miniature");
        for (int index = 0; index < std::ssize(allMiniatures()); ++index) {
            SmallJob job;
            const Miniature& miniature = allMiniatures()[index];
            if (JobSetup::from(job.settings(miniature.describe(job.scratch()))).task.traits.spacesPreviews)
                QTest::newRow(miniature.name.c_str()) << index;
        }
    }
    static void previewsOnAnIdleCardAreThoseOfTheJobsOwn() {
        const std::vector<Assignments> bases{
            {}, {"train.base_precision=int8", "train.products=8bit"}, {"train.base_precision=nf4"}};
        const auto turn = static_cast<std::size_t>(currentIndex());
        const Assignments previewing = bases[turn % bases.size()] + Assignments{"train.steps=4",
                                                                                "train.learning_rate=0.05",
                                                                                "train.batch=8",
                                                                                "parallel.devices=cpu:1",
                                                                                "parallel.micro_batch=1",
                                                                                "preview.every=2",
                                                                                "preview.prompts=A red circle."};
        SmallJob plain;
        plain.train(currentMiniature().describe(plain.scratch()) + previewing);
        SmallJob job;
        job.train(currentMiniature().describe(job.scratch()) + previewing, offerCard);
        QVERIFY(previewedAside(job));
        const auto files = previewsOf(job);
        QVERIFY(files == previewsOf(plain));
        QVERIFY(files.size() == 3 && files.begin()->second != std::next(files.begin())->second);
    }
};

const Suite<ConformanceJobsTests> kConformanceJobsSuite;

}  // namespace danlu::test

#include "conformance_jobs_test.moc"
