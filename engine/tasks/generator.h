#pragma once

#include "parallel/executor.h"
#include "prepare/encoding_cache.h"
#include "protocol/command_reports.h"
#include "tasks/side_file.h"

namespace danlu {

/// What to generate. A job's previews and the `sample` command both make one.
struct GenerationRequest {
    /// With its defaults filled in. The generator reads its own keys of [preview].
    const JobFile* settings = nullptr;
    std::vector<std::string> prompts;
    at::ScalarType computeType = at::kFloat;
    /// The job whose speakers may be heard, or empty.
    fs::path jobFolder;
    /// A file of noise to start from in place of the seed's, or empty.
    fs::path noise;
    /// Only the `sample` command has these: the file to write, and who is told what that file will lack.
    fs::path output;
    std::function<void(const Message&)> warn;

    // Only a running job has these.
    const SampleSet* samples = nullptr;
    const EncodingCache* cache = nullptr;
    Progress encodingProgress;
    /// Asks for the least work that still takes the full memory, as a rehearsal does.
    bool isBrief = false;
};

/// The file that takes a prompt's result. A null function throws the results away.
using FileOfPrompt = std::function<fs::path(int prompt)>;

/// A request whose inputs are checked and encoded.
struct Generation {
    /// Shares the prompts out among the ranks, under the executor's plan. It is a collective, and changes no state.
    std::function<void(Rank& rank, Executor& executor, const FileOfPrompt& fileOf, const Progress& progress)> run;
    /// What events and reports say of a file that `run` wrote.
    std::function<GeneratedFile(const fs::path& file)> describe;
    /// What a job's previews should be compared with, if there is such a thing.
    std::optional<SideFile> reference;
};

/// What previews ask of the devices, for the planner.
struct GenerationOutline {
    using Work = std::function<void(Rank& rank, Executor& executor)>;

    /// Of the picture; all zero if there is none. The planner may try smaller ones.
    Bucket size;
    int prompts = 1;
    /// How often the network runs for one prompt, and what it computes each time.
    int passes = 0;
    Workload pass;
    /// Makes the inputs without data, and returns the work whose peak is then measured. `caption` is the longest, as
    /// Model::placeholder encodes it.
    std::function<Work(const Bucket& size, const TensorMap& caption, const Placement& placement)> imagine;
    /// Runs the decoder on tensors without data. Null if nothing is decoded on the device.
    std::function<void(const Placement& placement)> imagineDecoding;
};

/// Generates with a model: for a job's previews, for the `sample` command, and without data for the planner.
class Generator {
public:
    /// `extension` is that of a preview's file, with its dot.
    explicit Generator(std::string extension) : m_extension(std::move(extension)) {}
    virtual ~Generator() = default;
    Generator(const Generator&) = delete;
    Generator& operator=(const Generator&) = delete;

    [[nodiscard]] const std::string& extension() const { return m_extension; }

    /// The values of [preview] that suit these samples better than the family's defaults do.
    [[nodiscard]] virtual Json defaultsFor(const SampleSet& /*samples*/) const { return Json::object(); }
    /// Before a job trains: records in its settings what is taken from the samples, and returns the prompt for a job
    /// that has none. Throws InputError for a setting that is of no use.
    virtual std::string completeSettings(JobFile& settings, const SampleSet& samples) const = 0;
    /// Before `sample` fills in its defaults: checks the files that it was given, which may settle some of the
    /// settings. By default the output must have the extension above, and no noise is taken. Throws InputError.
    virtual void acceptFiles(const fs::path& output, const fs::path& noise, JobFile& settings) const;
    /// Throws the InputError that `prepare` would, where that takes neither a device nor a network.
    virtual void check(const GenerationRequest& /*request*/) const {}

    /// The captions that `prepare` will look for in the cache.
    [[nodiscard]] virtual std::vector<std::string> captionsOf(const GenerationRequest& /*request*/) const { return {}; }
    /// The model must outlive the result. Throws InputError.
    virtual Generation prepare(const GenerationRequest& request, RankPool& pool) const = 0;
    [[nodiscard]] virtual GenerationOutline outline(const JobFile& settings,
                                                    const std::vector<std::string>& prompts) const = 0;

private:
    std::string m_extension;
};

/// The first training sample whose file is still there, or the very first if the whole dataset has gone.
const Sample& firstStillThere(const SampleSet& samples);

}  // namespace danlu
