#pragma once

#include "runner/job_setup.h"
#include "runner/training/job_channel.h"
#include "runner/training/session.h"

namespace danlu {

/// A job's previews. All that it is given must outlive it.
class Previews {
public:
    Previews(const JobSetup& setup, const SampleSet& samples, const EncodingCache& cache, JobChannel& channel)
        : m_setup(&setup), m_samples(&samples), m_cache(&cache), m_channel(&channel) {}

    /// The captions that they need encoded.
    [[nodiscard]] std::vector<std::string> captions() const { return generator().captionsOf(request()); }
    /// Encodes whatever else they need. Throws InputError for a start image, reference or speaker that is of no use.
    Generation prepare(RankPool& pool) const { return generator().prepare(request(), pool); }

    /// The shortest preview of the first prompt, measured by the session and thrown away.
    void rehearse(Session& session) const;
    /// Writes one for each prompt into previews/. A failure becomes a warning, so it never ends a run.
    void make(int step, Session& session) const;
    /// Moves into previews/ what was made elsewhere, a file for each prompt.
    void adopt(int step, const std::vector<std::string>& prompts, const Generation& generation,
               const std::vector<fs::path>& made) const;
    /// Whether previews/ holds one of that step.
    [[nodiscard]] bool areMade(int step) const;

private:
    [[nodiscard]] const Generator& generator() const { return *m_setup->task.generator; }
    [[nodiscard]] GenerationRequest request() const;
    void makeOrWarn(int step, Session& session) const;
    [[nodiscard]] std::vector<fs::path> filesOf(int step, std::size_t prompts) const;
    void announce(int step, const std::vector<std::string>& prompts, const Generation& generation) const;
    void useWeightsOf(const Model& model, Session& session) const;
    void write(const Generation& generation, const std::vector<fs::path>& files, Session& session) const;

    const JobSetup* m_setup;
    const SampleSet* m_samples;
    const EncodingCache* m_cache;
    JobChannel* m_channel;
};

}  // namespace danlu
