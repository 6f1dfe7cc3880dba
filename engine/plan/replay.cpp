#include "plan/replay.h"

#include <algorithm>

namespace danlu {

void chooseReplay(Plan& plan, const Job& job, const StepTime& time) {
    constexpr double kWorthReplaying = 0.9;
    // A tape has activations of its own, beside those that the allocator keeps for plain rounds.
    constexpr double kTapeFragmentation = 1.25;
    constexpr std::int64_t kRoomForDriver = std::int64_t{512} << 20;

    Candidate& chosen = plan.chosen;
    const bool hasOwnCards = std::ranges::all_of(plan.budget.devices, [](const RankDevice& device) {
        return device.kind != RankDevice::Kind::Cpu && device.sharers == 1;
    });
    // A route is drawn on the host, anew for each sample.
    const bool canReplay = chosen.fits && hasOwnCards && chosen.strategy.sequence == 1 &&
                           !chosen.strategy.offloadActivations && job.routing.skipping == 0;
    const std::optional<std::string>& wish = job.parallel.replay;
    if (!canReplay || wish == "off") return;

    Strategy replayed = chosen.strategy;
    replayed.tapeBytes = plan.budget.tightest(chosen).second;
    const bool hasRoom = std::ranges::all_of(chosen.footprints, [&](const Footprint& footprint) {
        return std::llround(kTapeFragmentation * static_cast<double>(footprint.step.device)) + kRoomForDriver <=
               replayed.tapeBytes;
    });
    const double seconds = time.step(replayed);
    if (!hasRoom || (wish != "on" && seconds > kWorthReplaying * chosen.stepSeconds)) return;
    chosen.strategy = replayed;
    chosen.stepSeconds = seconds;
}

}  // namespace danlu
