#pragma once

#include "prepare/voices.h"
#include "runner/job_setup.h"
#include "runner/training/job_channel.h"
#include "runner/training/session.h"

namespace danlu {

/// Takes from the samples what the job leaves open about its previews: the prompt, the start image of a model that
/// needs one, the speaker, and whether a text model replies or continues. Throws InputError for what is of no use.
void completePreviews(JobSetup& setup, const SampleSet& samples);

/// A job's previews, of whichever medium. All that it is given must outlive it.
class Previews {
public:
    Previews(const JobSetup& setup, const SampleSet& samples, const Voices& voices, const EncodingCache& cache,
             JobChannel& channel)
        : m_setup(&setup), m_samples(&samples), m_voices(&voices), m_cache(&cache), m_channel(&channel) {}

    /// The captions that they need encoded.
    [[nodiscard]] std::vector<std::string> texts() const;
    /// Encodes whatever else they need. Throws InputError for a start image, reference or speaker that is of no use.
    void prepare(RankPool& pool) const;

    /// The shortest preview of the first prompt, measured by the session and thrown away.
    void rehearse(Session& session) const;
    /// Writes one for each prompt into previews/. A failure becomes a warning, so it never ends a run.
    void make(int step, Session& session) const;

private:
    using Task = std::function<void(Rank& rank, Trainer& trainer)>;
    /// Where a prompt's preview goes. Null to throw them away.
    using FileOf = std::function<fs::path(int prompt)>;

    [[nodiscard]] Task taskFor(const SamplingSettings& settings, RankPool& pool, const FileOf& fileOf) const;
    [[nodiscard]] Task videoTask(const SamplingSettings& settings, RankPool& pool, const FileOf& fileOf,
                                 const Progress& progress) const;
    /// The event's keys that depend on the medium.
    [[nodiscard]] Json detailsOf(const fs::path& preview) const;
    /// Puts what a voice's previews are compared with beside them.
    void writeReference() const;

    [[nodiscard]] const Model& model() const { return *m_setup->model; }
    /// The job's settings. A start image that was taken from the dataset gives way to the next if its clip has gone.
    [[nodiscard]] SamplingSettings wanted() const;

    const JobSetup* m_setup;
    const SampleSet* m_samples;
    const Voices* m_voices;
    const EncodingCache* m_cache;
    JobChannel* m_channel;
};

}  // namespace danlu
