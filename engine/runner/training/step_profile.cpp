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

Json StepProfile::account(Session& session) {
    std::map<Activity, double> seconds;
    std::string events;
    for (int local = 0; local < std::ssize(m_intervals); ++local) {
        const int rank = session.pool().firstRank() + local;
        if (isTracing() && m_steps == 0) events += ",\n" + toLine(trackNameOf(rank));
        for (const Interval& interval : m_intervals[local]) {
            seconds[interval.activity] += interval.seconds / static_cast<double>(m_intervals.size());
            if (isTracing()) events += ",\n" + toLine(traceEventOf(interval, rank));
        }
    }
    if (isTracing()) {
        const Processes& processes = session.pool().processes();
        for (const Json& theirs : processes.exchange("trace", events)) m_events += theirs.get<std::string>();
        processes.onLeader("write trace", [&] {
            writeFileAtomically(m_trace, R"({"traceEvents": [)" + m_events.substr(1) + "\n]}\n");
        });
        ++m_steps;
    }
    const auto rounded = [&](Activity activity) { return std::round(seconds[activity] * 1e6) / 1e6; };
    return {{"communication_seconds", rounded(Activity::Communication)}, {"data_seconds", rounded(Activity::Data)}};
}

}  // namespace danlu
