// Trains on two CPU ranks, of which the second shares its core with a thread that spins. Sets the step under the
// planner's choice beside the ideal, which follows from each rank's time alone.

#include <sched.h>

#include <iostream>
#include <thread>

#include "base/installation.h"
#include "plan/strategies.h"
#include "runner/job_setup.h"
#include "runner/stopwatch.h"
#include "runner/training/session.h"
#include "starter_job.h"

namespace danlu {
namespace {

constexpr int kTurns = 7;

std::vector<int> allowedCores() {
    cpu_set_t allowed;
    TORCH_CHECK(::sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) >= 2, "Needs two cores");
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    return cores;
}

void pinThisThread(int core) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    TORCH_CHECK(::sched_setaffinity(0, sizeof(only), &only) == 0);
}

struct Contender {
    std::unique_ptr<Session> session;
    std::vector<double> seconds;

    [[nodiscard]] double median() {
        std::ranges::sort(seconds);
        return seconds[seconds.size() / 2];
    }
};

Json compareOnUnequalCores(JobSetup setup) {
    SampleSet samples = collectSamples(setup.job, *setup.model);
    samples.training.resize(1);
    const Progress ignored = [](std::int64_t /*done*/, std::int64_t /*total*/) {};
    const EncodingCache cache(cacheFolder() / "encoded", at::kFloat);
    RankPool encoders({.devices = {at::kCPU}});
    const LoadExample load =
        setup.task.source->encode(samples, {&setup.job, &encoders, cache, {}, ignored, ignored, [](const Message&) {}})
            .load;
    const Batch batch =
        batchOf(std::vector(setup.job.draws.batch, Draw{&samples.largest(), 0.5}), *setup.model, load, at::kFloat);
    const Trainee trainee = traineeFor(setup.job, *setup.model, {});

    const Plan even = setup.plan(samples);
    // A run times each GPU. CPU ranks are taken to be alike, so here the planner is told.
    PlanRequest request = setup.planRequest(samples);
    request.devices[1].rates = sharedRates(request.devices[1].rates, 2);
    const Strategy chosen = makePlan(request).chosen.strategy;
    Strategy alone = chosen;
    alone.samples.clear();
    alone.sequence = 1;

    const std::vector<int> cores = allowedCores();
    const int fast = cores.front();
    const int slow = cores.back();
    const std::jthread spinner([slow](const std::stop_token& stop) {
        pinThisThread(slow);
        while (!stop.stop_requested()) {
        }
    });
    const auto start = [&](const Strategy& strategy, const std::vector<int>& own) {
        auto session =
            std::make_unique<Session>(PoolOptions{.devices = std::vector<at::Device>(own.size(), at::kCPU)}, strategy);
        session->load(trainee, setup.job.optimizer);
        session->step(batch, 0);
        // Only now, since OpenMP sets a thread's cores anew when that thread first uses it.
        session->pool().run([&](Rank& rank) { pinThisThread(own[rank.index()]); });
        return Contender{std::move(session)};
    };
    std::array all{start(alone, {fast}), start(alone, {slow}), start(even.chosen.strategy, {fast, slow}),
                   start(chosen, {fast, slow})};
    for (int turn = 0; turn < kTurns; ++turn) {
        for (Contender& contender : all) {
            const Stopwatch watch;
            contender.session->step(batch, 0);
            contender.seconds.push_back(watch.seconds());
        }
    }
    const double ideal = 1 / (1 / all[0].median() + 1 / all[1].median());
    return {{"plan", toSettings(chosen, even.blocks)},
            {"samples", Dealing(chosen, 2 / chosen.sequence).quotas(batch.size())},
            {"slowdown", all[1].median() / all[0].median()},
            {"ideal_seconds", ideal},
            {"equal_shares_to_ideal", all[2].median() / ideal},
            {"chosen_to_ideal", all[3].median() / ideal}};
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    using namespace danlu;
    try {
        const JobFile file =
            unplannedStarter({"train.batch=6", "data.width=192", "data.height=192"}, {argv + 1, argv + argc});
        constexpr double kFurthestFromIdeal = 1.15;
        const Json result = compareOnUnequalCores(JobSetup::from(file));
        std::cout << result << '\n';
        return result.at("chosen_to_ideal") <= kFurthestFromIdeal ? 0 : 1;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
