#pragma once

#include "job/course/time_limit.h"
#include "runner/course/durations.h"
#include "runner/course/run_clock.h"
#include "runner/training/prepared_job.h"

namespace danlu {

/// Decides with which step a network's training ends, and so also its learning rates.
///
/// Under a time limit, it moves the end as it measures the run. Only its decisions reach the training, never the clock,
/// and they are recorded. So a run that follows the record has the same weights, whatever its speed.
class TimeKeeper {
public:
    /// The job and the channel must outlive it. It is a collective. Throws InputError as checkDeadline does, or if
    /// the job has finished, and is asked for more steps but not given more time.
    TimeKeeper(const PreparedJob& prepared, JobChannel& channel, RunClock clock,
               const std::optional<Checkpoint>& checkpoint);

    [[nodiscard]] int end() const { return m_end; }
    [[nodiscard]] double learningRate(int step) const;
    /// The seconds that the job has run, over all of its runs since it had a limit.
    [[nodiscard]] double spent() const { return m_spentBefore + m_clock.running(); }
    /// From the end of this step to that of the export. Nothing without a limit or a second network to come.
    [[nodiscard]] std::optional<double> secondsLeft(int step) const;

    /// Gives it a step's time from the rehearsal, which stands until steps have been measured.
    void expect(double stepSeconds);
    /// Runs the work, and takes its time for what such work costs from now on.
    void measure(double Durations::* kind, const std::function<void()>& work);
    /// Before the step that follows `step`, which it leaves at least for the end. It is a collective.
    void decide(int step);

    /// Adds what a checkpoint of this step should remember.
    void addNotes(Json& notes, int step) const;

private:
    /// From the step after `step` on, the schedule runs from `progress` to its end, which comes with the step `end`.
    struct Decision {
        int step = 0;
        int end = 0;
        double progress = 0;

        NLOHMANN_DEFINE_TYPE_INTRUSIVE(Decision, step, end, progress)
    };

    /// The decisions of this job, from the checkpoint and from the folder's record of what came after it.
    [[nodiscard]] Json recall(const Json& notes, int step) const;
    void record() const;
    [[nodiscard]] const Decision* decisionAfter(int step) const;
    [[nodiscard]] double progressBefore(int step, const Decision& decision) const;
    /// For this network, with a margin.
    [[nodiscard]] double timeLeft() const;
    void noteStep(int step);
    [[nodiscard]] int proposeEnd(int step) const;
    [[nodiscard]] Json terms() const;

    const PreparedJob* m_prepared;
    JobChannel* m_channel;
    RunClock m_clock;
    TimeLimit m_limit;
    Timetable m_timetable;
    Durations m_durations;
    std::vector<Decision> m_decisions;
    int m_end;
    double m_spentBefore = 0;
    /// The steps measured in this run.
    int m_measured = 0;
    /// The step of the last call of `decide`, and the clock then, moved on by the work measured since.
    std::optional<std::pair<int, double>> m_mark;
};

}  // namespace danlu
