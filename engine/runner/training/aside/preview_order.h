#pragma once

#include <chrono>

#include "runner/job_setup.h"

namespace danlu {

/// A folder that holds all that another process needs to make one step's previews, and then its results.
///
/// A thread would not do. It would allocate while the ranks launch collectives, a CUDA fault in it would end the
/// training, and its context would stay on a card that another job wants.
class PreviewOrder {
public:
    explicit PreviewOrder(fs::path folder) : m_folder(std::move(folder)) {}

    /// What the other process is told of a job whose precision is fixed.
    static Json describe(const JobSetup& setup, const SampleSet& samples, const RankDevice& card);
    void write(const Json& description, const TensorMap& trainedWeights) const;
    /// Has a danlu-cli carry it out, and kills that if `check` throws or the limit passes. It has left the card when
    /// this returns. Throws Error.
    void runElsewhere(std::chrono::duration<double> limit, const std::function<void()>& check) const;
    /// What that danlu-cli does.
    void carryOut() const;

    [[nodiscard]] fs::path result(int prompt, const std::string& extension) const;

private:
    void makePreviews(const Json& description) const;
    [[nodiscard]] fs::path descriptionFile() const { return m_folder / "order.json"; }
    [[nodiscard]] fs::path weightsFile() const { return m_folder / "weights.safetensors"; }
    [[nodiscard]] fs::path failureFile() const { return m_folder / "failure.json"; }

    fs::path m_folder;
};

}  // namespace danlu
