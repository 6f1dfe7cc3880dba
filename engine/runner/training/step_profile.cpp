#include "runner/training/step_profile.h"

namespace danlu {
namespace {

Json traceEventOf(const Interval& interval, int rank) {
    constexpr std::array kCategories{"compute", "communication", "data"};
    const char* category = kCategories.at(static_cast<int>(interval.activity));
    return {{"ph", "X"},
            {"pid", 0},
            {"tid", rank},
            {"cat", category},
            {"name", interval.name.empty() ? "wait for transfers" : interval.name},
            {"ts", interval.start * 1e6},
            {"dur", interval.seconds * 1e6}};
}

Json trackNameOf(int rank) {
    return {
        {"ph", "M"}, {"pid", 0}, {"tid", rank}, {"name", "thread_name"}, {"args", {{"name", c10::str("rank ", rank)}}}};
}

}  // namespace

StepResult StepProfile::step(Session& session, const Batch& batch, double learningRate) {
    m_timelines.resize(session.pool().size());
    m_intervals.resize(session.pool().size());
    StepResult result;
    session.measure([&](Rank& rank, Trainer& trainer) {
        const int local = rank.index() - session.pool().firstRank();
        std::unique_ptr<Timeline>& timeline = m_timelines[local];
        if (!timeline) timeline = std::make_unique<Timeline>(rank.device);
        timeline->record(isTracing(), [&] {
            StepResult own = trainer.step(batch, learningRate);
            if (local == 0) result = std::move(own);
        });
        m_intervals[local] = timeline->collect();
    });
    return result;
}

void StepProfile::addWaits(StepFinished& event) const {
    std::map<Activity, double> seconds;
    for (const std::vector<Interval>& ofRank : m_intervals) {
        for (const Interval& interval : ofRank)
            seconds[interval.activity] += interval.seconds / static_cast<double>(m_intervals.size());
    }
    const auto rounded = [&](Activity activity) { return std::round(seconds[activity] * 1e6) / 1e6; };
    event.communicationSeconds = rounded(Activity::Communication);
    event.dataSeconds = rounded(Activity::Data);
}

void StepProfile::extendTrace(Session& session, JobChannel& channel) {
    if (!isTracing()) return;
    std::string events;
    for (int local = 0; local < std::ssize(m_intervals); ++local) {
        const int rank = session.pool().firstRank() + local;
        if (m_steps == 0) events += ",\n" + toLine(trackNameOf(rank));
        for (const Interval& interval : m_intervals[local]) events += ",\n" + toLine(traceEventOf(interval, rank));
    }
    const Processes& processes = session.pool().processes();
    for (const Json& theirs : processes.exchange("trace", events)) m_events += theirs.get<std::string>();
    const auto write = [&](const fs::path& file) {
        writeFileAtomically(file, R"({"traceEvents": [)" + m_events.substr(1) + "\n]}\n");
    };
    processes.onLeader("write trace", [&] { channel.keep({m_trace, write}); });
    ++m_steps;
}

}  // namespace danlu
