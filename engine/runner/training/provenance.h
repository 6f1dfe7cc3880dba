#pragma once

#include "runner/job_setup.h"
#include "train/checkpoints/checkpoint.h"

namespace danlu {

/// What a checkpoint was trained on and with, so that a run can tell whether it goes on with that job or is another.
class Provenance {
public:
    /// Of a run whose plan has settled the settings.
    Provenance(const JobSetup& setup, const SampleSet& samples);
    /// Of the checkpoint that such a run resumes. Those of release 0.1 do not say, so the folder's job.toml does.
    Provenance(const Checkpoint& checkpoint, const JobSetup& setup);

    /// Throws InputError if this run's dataset has nothing in common with the earlier one, or if it names a LoRA to
    /// start from that the job did not start from. Otherwise it takes over what the job began with.
    void continueFrom(const Provenance& earlier, const JobSetup& setup, const SampleSet& samples);
    /// The keys that decide what is learnt and have another value than before.
    [[nodiscard]] std::vector<std::string> changesSince(const Provenance& earlier) const;

    /// For a checkpoint's notes. It holds no path.
    [[nodiscard]] const Json& record() const { return m_record; }

private:
    Json m_record = Json::object();
};

}  // namespace danlu
