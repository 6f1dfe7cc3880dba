// Runs every plan of one small job on CPU ranks. Then, for several caps, sets the planner's choice beside the fastest
// of those that stayed within the cap.

#include <iostream>

#include "base/installation.h"
#include "plan/strategies.h"
#include "runner/job_setup.h"
#include "runner/stopwatch.h"
#include "runner/training/session.h"
#include "starter_job.h"

namespace danlu {
namespace {

struct Outcome {
    Strategy strategy;
    double seconds = 0;
    std::int64_t peakBytes = 0;
};

class Exhaustion {
public:
    explicit Exhaustion(JobSetup setup)
        : m_setup(std::move(setup)),
          m_samples(collectSamples(m_setup.job, *m_setup.model)),
          m_pool(PoolOptions::forDevices(m_setup.devices, m_setup.machine.cores)),
          m_trainee(traineeFor(m_setup.job, *m_setup.model, {})) {
        m_samples.training.resize(1);
        RankPool ranks(m_pool);
        const Progress ignored = [](std::int64_t /*done*/, std::int64_t /*total*/) {};
        const EncodingCache cache(cacheFolder() / "encoded", at::kFloat);
        m_load = m_setup.task.source
                     ->encode(m_samples, {&m_setup.job, &ranks, cache, {}, ignored, ignored, [](const Message&) {}})
                     .load;
    }

    void report() {
        const Plan roomy = m_setup.plan(m_samples);
        std::vector<Outcome> all;
        for (const Strategy& strategy :
             allowedStrategies(m_setup.job.parallel, static_cast<int>(m_setup.devices.size()), roomy.blocks,
                               m_setup.job.draws.batch)) {
            all.push_back(run(strategy, 2));
        }
        std::ranges::sort(all, {}, &Outcome::seconds);
        for (std::int64_t cap = roomy.chosen.footprints.front().stepPeak() * 2;; cap = cap * 2 / 3) {
            for (RankDevice& device : m_setup.devices) device.budgetBytes = cap;
            const Plan plan = m_setup.plan(m_samples);
            if (!plan.chosen.fits) return;
            const auto [chosen, best] = finalRound(plan, all);
            std::cout << Json{{"cap_bytes", cap},
                              {"plans", all.size()},
                              {"chosen", toSettings(chosen.strategy, plan.blocks)},
                              {"fastest", toSettings(best.strategy, plan.blocks)},
                              {"seconds", chosen.seconds},
                              {"estimated_seconds", plan.chosen.stepSeconds},
                              {"ratio", chosen.seconds / best.seconds}}
                      << '\n'
                      << std::flush;
        }
    }

private:
    /// The fastest of its steps, since other programs can only slow one down.
    [[nodiscard]] Outcome run(const Strategy& strategy, int steps) const {
        Session session(m_pool, strategy);
        session.load(m_trainee, m_setup.job.optimizer);
        const std::vector draws(m_setup.job.draws.batch, Draw{&m_samples.largest(), 0.5});
        const Batch batch = batchOf(draws, *m_setup.model, m_load, at::kFloat);
        double least = std::numeric_limits<double>::infinity();
        for (int step = 0; step < steps; ++step) {
            const Stopwatch watch;
            session.step(batch, 0);
            least = std::min(least, watch.seconds());
        }
        return {strategy, least, std::ranges::max(session.peakBytes())};
    }

    /// Times the choice and the few fastest that fit again, in turns, so that luck in the first run does not decide.
    [[nodiscard]] std::pair<Outcome, Outcome> finalRound(const Plan& plan, const std::vector<Outcome>& all) const {
        constexpr std::size_t kFinalists = 5;
        constexpr int kTurns = 10;
        std::vector<Outcome> finalists{{plan.chosen.strategy}};
        for (const Outcome& outcome : all) {
            if (finalists.size() > kFinalists) break;
            if (outcome.peakBytes <= plan.budget.roomForTensors(0) && outcome.strategy != plan.chosen.strategy) {
                finalists.push_back(outcome);
            }
        }
        for (int turn = 0; turn < kTurns; ++turn) {
            for (Outcome& finalist : finalists) {
                const double seconds = run(finalist.strategy, 3).seconds;
                finalist.seconds = turn == 0 ? seconds : std::min(finalist.seconds, seconds);
            }
        }
        return {finalists.front(), std::ranges::min(finalists, {}, &Outcome::seconds)};
    }

    JobSetup m_setup;
    SampleSet m_samples;
    PoolOptions m_pool;
    LoadExample m_load;
    Trainee m_trainee;
};

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    using namespace danlu;
    try {
        const JobFile file = unplannedStarter({"train.batch=4", "train.optimizer=adamw"}, {argv + 1, argv + argc});
        Exhaustion(JobSetup::from(file)).report();
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
