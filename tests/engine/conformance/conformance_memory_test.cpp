#include <set>

#include "conformance/miniature.h"
#include "helpers/training_checks.h"
#include "job/settings.h"
#include "plan/report.h"
#include "simulator/simulator.h"
#include "support/suite.h"

namespace danlu::test {

/// Random jobs of every miniature on simulated cards, which hold no more than the planner was told.
class ConformanceMemoryTests : public QObject {
    Q_OBJECT

    static constexpr double kWorstError = 0.05;

    static Assignments randomJob(Dice& dice, int ranks, const Model& model) {
        const bool splitsSequence = model.splitsSequence();
        const bool full = dice.below(2) == 0;
        Assignments job{
            "train.steps=1",
            "parallel.devices=cpu:" + std::to_string(ranks),
            "data.width=" + std::to_string(16 * dice.between(4, 8)),
            "data.height=" + std::to_string(16 * dice.between(4, 8)),
            "data.frames=" + dice.pick({"1", "5", "9"}),
            "train.batch=" + std::to_string(dice.between(1, 6)),
            "train.precision=" + dice.pick({"fp32", "fp32", "bf16"}),
            "train.optimizer=" + dice.pick({"adamw", "adamw", "adamw8bit"}),
            "train.ema_decay=" + dice.pick({"0", "0", "0.9"}),
            "validation.samples=" + dice.pick({"0", "0", "1"}),
            "preview.every=" + dice.pick({"0", "0", "1"}),
            full ? "train.method=full"
                 : "train.base_precision=" + dice.pick({"same", "same", "same", "fp8", "int8", "nf4", "gguf"})};
        // Without a draw of its own.
        if (job.back().ends_with("8")) job.emplace_back(ranks == 3 ? "train.products=same" : "train.products=8bit");
        // Whatever is not set here, the planner chooses.
        for (const std::string& lever :
             {"stage=" + dice.pick({"0", "1", "2", "3"}), "checkpointing=" + dice.pick({"none", "selective", "full"}),
              "micro_batch=" + dice.pick({"1", "2", "3"}),
              "sequence=" + std::to_string(splitsSequence && ranks % 2 == 0 ? 2 * dice.between(1, ranks / 2) : 1),
              "offload=" + dice.pick({"[]", "['weights']", "['optimizer']", "['activations']",
                                      "['weights', 'optimizer', 'activations']"})}) {
            if (dice.below(3) > 0) job.push_back("parallel." + lever);
        }
        std::erase_if(job, [&](const std::string& assignment) {
            return !findSetting(assignment.substr(0, assignment.find('='))).appliesTo(model.medium());
        });
        return job;
    }

    static Json planOf(const SmallJob& job, const Assignments& assignments) {
        JobSetup setup = JobSetup::from(job.settings(assignments));
        return planReport(setup.plan(collectSamples(setup.job, *setup.model)), setup.job);
    }

    static double highest(const Json& bytes) { return std::ranges::max(bytes.get<std::vector<double>>()); }

private Q_SLOTS:
    static void predictionsMatchWhatIsMeasured_data() { addMiniatureRows(); }
    static void predictionsMatchWhatIsMeasured() {
        const Miniature& miniature = currentMiniature();
        const int cases = wantsLongTests() ? 200 : miniature.name == "wan" ? 24 : miniature.isThorough ? 12 : 3;
        // Each miniature meets other plans.
        const int firstSeed = 1000 * currentIndex();
        std::map<std::string, std::vector<double>> errors;
        for (int seed = 0; seed < cases; ++seed) {
            Dice dice(firstSeed + seed);
            SmallJob job;
            Assignments settings = miniature.describe(job.scratch());
            if (miniature.vary) settings = settings + miniature.vary(job.scratch(), dice);
            const int ranks = dice.between(1, 4);
            const JobSetup bare = JobSetup::from(job.settings(settings));
            std::ranges::copy(randomJob(dice, ranks, *bare.model), std::back_inserter(settings));

            // A cap somewhere below what the fastest plan needs, or just that if nothing leaner is allowed.
            const std::int64_t roomy = planOf(job, settings).at("ranks")[0].at("needed_bytes");
            const auto capAt = [&](std::int64_t bytes) {
                return c10::str("parallel.devices=cpu:", ranks, "x", bytes, "B");
            };
            std::int64_t cap = roomy * dice.between(50, 100) / 100;
            settings.push_back(capAt(cap));
            if (planOf(job, settings).at("fits") == false) settings.back() = capAt(cap = roomy);
            std::int64_t pageableBefore = 0;
            std::int64_t pageableInStep = -1;
            job.listener = [&](const Json& event) {
                const std::int64_t before = std::exchange(pageableBefore, simulator::pageableCopies());
                if (event.at("event") == "step") pageableInStep = pageableBefore - before;
            };
            job.train(settings, [&](JobSetup& /*setup*/, PoolOptions& pool) {
                pool = simulatedRanks(ranks);
                simulator::reset(cap);
            });

            const std::string subject = c10::str("seed ", firstSeed + seed, " ", Json(settings).dump());
            QVERIFY2(pageableInStep == 0, subject.c_str());
            for (const Json& warning : job.events("warning")) {
                const std::set<std::string> aboutClips{"start_of_still", "media_enlarged", "media_stutters",
                                                       "media_stutters_beside_sound", "sound_in_none"};
                QVERIFY2(aboutClips.contains(warning.at("code").get<std::string>()),
                         (subject + warning.dump()).c_str());
            }
            const Json phases = job.events("rehearsal").at(0).at("phases");
            for (const auto& [phase, figures] : phases.items()) {
                // Under such a cap the decoder fills the card in trying, so its peak says nothing of the prediction.
                if (phase == "preview") continue;
                double measured = highest(figures.at("peak_bytes"));
                if (phase == "train") measured = std::max(measured, highest(job.column("step", "peak_bytes").at(0)));
                const double error = highest(figures.at("predicted_bytes")) / measured - 1;
                errors[phase].push_back(std::abs(error));
                if (std::abs(error) > kWorstError)
                    qInfo("%s is off by %.3f: %s", phase.c_str(), error, subject.c_str());
            }
        }
        for (const auto& [phase, all] : errors) {
            const double mean = std::reduce(all.begin(), all.end()) / static_cast<double>(all.size());
            qInfo("%s: %zu cases, mean error %.2f%%, worst %.2f%%", phase.c_str(), all.size(), 100 * mean,
                  100 * std::ranges::max(all));
            VERIFY_AT_MOST(mean, 0.02);
            VERIFY_AT_MOST(std::ranges::max(all), kWorstError);
        }
    }
};

const Suite<ConformanceMemoryTests> kConformanceMemorySuite;

}  // namespace danlu::test

#include "conformance_memory_test.moc"
