#pragma once

#include <QEventLoop>
#include <QTimer>
#include <algorithm>
#include <cmath>
#include <ctime>
#include <functional>
#include <iostream>
#include <string>
#include <utility>

namespace danlu {

/// By the clock, and by this thread's own processor time, which other programs on the machine do not lengthen.
struct Times {
    double wall = 0;
    double own = 0;

    static Times now() {
        const auto read = [](clockid_t clock) {
            timespec time{};
            ::clock_gettime(clock, &time);
            return (static_cast<double>(time.tv_sec) * 1e3) + (static_cast<double>(time.tv_nsec) / 1e6);
        };
        return {read(CLOCK_MONOTONIC), read(CLOCK_THREAD_CPUTIME_ID)};
    }
    [[nodiscard]] Times elapsed() const { return {now().wall - wall, now().own - own}; }
};

inline void report(const std::string& what, const Times& times) {
    std::cout << what << ": " << std::lround(times.wall) << " ms, " << std::lround(times.own)
              << " ms of processor time\n";
}

/// Runs the event loop, and returns the longest time between two turns of it.
inline Times longestPauseUntil(const std::function<bool()>& done) {
    Times longest;
    Times last = Times::now();
    QEventLoop loop;
    QTimer pulse;
    QObject::connect(&pulse, &QTimer::timeout, [&] {
        const Times pause = std::exchange(last, Times::now()).elapsed();
        longest = {std::max(longest.wall, pause.wall), std::max(longest.own, pause.own)};
        if (done()) loop.quit();
    });
    pulse.start(1);
    loop.exec();
    return longest;
}

}  // namespace danlu
