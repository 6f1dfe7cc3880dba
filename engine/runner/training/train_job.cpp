#include "runner/training/train_job.h"

#include "hardware/card_locks.h"
#include "runner/probes/hardware_probe.h"
#include "runner/probes/link_probe.h"
#include "runner/training/lost_file_guard.h"
#include "runner/training/training_run.h"

namespace danlu {

void trainJob(JobFile file, EventLog::Listener listener, std::function<bool()> stopSignal, bool traces) {
    // Its clock runs from here, so that the start counts towards `train.hours`.
    RunOptions options{.traces = traces};
    const std::optional<Launch> launch = detectLaunch();
    const Processes processes = launch ? Processes(*launch) : Processes();
    std::optional<JobChannel> channel;
    try {
        // Before their free memory is read, since another job's previews may have to leave them first.
        [[maybe_unused]] const auto claims = claimCards(file.values().value("parallel.devices", "auto"));
        JobSetup setup = JobSetup::from(std::move(file));
        PoolOptions pool = setup.join(processes);
        channel.emplace(setup.job.output, std::move(listener), std::move(stopSignal), processes.leads());
        const LostFileGuard guard(*channel);
        pool.onStall = [&](const Message& stall) { channel->abortRun(stall); };
        pool.onWarning = [&](const Message& warning) { channel->warn(warning); };
        chooseTransport(pool, setup.job.parallel, pool.onWarning);
        probeHardware(setup, pool);
        runTraining(std::move(setup), pool, *channel, std::move(options));
    } catch (const std::exception& error) {
        processes.fail(std::current_exception());
        if (channel) channel->send(RunFailed{describe(error)});
        throw;
    }
}

}  // namespace danlu
