#pragma once

#include "runner/training/prepared_job.h"

namespace danlu {

/// Meets the worst case now rather than hours into the run: the largest step, a short preview and a trial write.
/// Changes no training state.
class Rehearsal {
public:
    /// Throws OutOfMemory if the step or the write does not fit, and Error if the job's folder cannot be written.
    Rehearsal(const PreparedJob& prepared, JobChannel& channel);

    /// The `rehearsal` event: predicted against measured.
    [[nodiscard]] const Rehearsed& report() const { return m_report; }

    /// Set if the work ran but left a device less than its allowances, or if only the preview did not fit: the peak
    /// below which the next plan's step should be predicted.
    [[nodiscard]] std::optional<std::int64_t> lowerPeak() const { return m_lowerPeak; }

private:
    void step(JobChannel& channel);
    void preview(const Previews& previews);
    void trialWrite();
    /// Notes the session's peaks for a phase.
    void record(const std::string& phase, double seconds);

    const PreparedJob* m_prepared;
    const Plan* m_plan;
    Session* m_session;
    Rehearsed m_report;
    std::optional<std::int64_t> m_lowerPeak;
};

}  // namespace danlu
