#pragma once

#include <functional>

#include "protocol/events.h"
#include "runner/stopwatch.h"

namespace danlu {

/// What a run knows of the time. Tests put their own in its place.
struct RunClock {
    /// The seconds since the run began. Time in suspend does not count.
    std::function<double()> running = [watch = Stopwatch()] { return watch.seconds(); };
    /// The seconds since 1970.
    std::function<double()> calendar = eventTime;
};

}  // namespace danlu
