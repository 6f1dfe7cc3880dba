#pragma once

#include "parallel/executor.h"
#include "parallel/ranks/rank_pool.h"
#include "train/trainee.h"

namespace danlu {

/// A model's network on the device that has the most free memory, to be run and not trained.
class InferenceSession {
public:
    struct Options {
        /// As `parallel.devices` and `train.precision` take them.
        std::string devices = "auto";
        std::string precision = "auto";
        /// A LoRA to apply, or empty.
        fs::path lora;
        double strength = 1;
        std::function<void(const Message&)> warn = [](const Message&) {};
    };

    /// The model must outlive the session. Throws InputError.
    InferenceSession(const Model& model, const Options& options);

    [[nodiscard]] at::ScalarType computeType() const { return m_trainee.computeType; }
    /// Its one rank holds no weights outside `run`, so encoders have the device to themselves.
    RankPool& pool() { return m_pool; }
    /// Loads the weights, and does the work on the rank's thread.
    void run(const std::function<void(Rank& rank, Executor& executor)>& work);

private:
    InferenceSession(const Model& model, const Options& options, const Machine& machine);

    RankDevice m_device;
    Trainee m_trainee;
    RankPool m_pool;
};

}  // namespace danlu
