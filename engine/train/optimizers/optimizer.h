#pragma once

#include "job/job.h"
#include "parallel/executor.h"
#include "train/optimizers/state_buffer.h"

namespace danlu {

/// AdamW, as torch.optim.AdamW computes it, on this rank's part of every trainable segment, with fp32 master weights.
class Optimizer {
public:
    static constexpr const char* kWeights = "weights";
    static constexpr const char* kAverage = "ema";

    /// The state of one trainable segment.
    struct Part {
        int group = 0;
        int index = 0;
        const Segment* segment = nullptr;
        /// Where this rank's elements begin in the segment.
        std::int64_t offset = 0;
        /// An expert that had no sample is not updated, so parts count for themselves.
        std::int64_t updates = 0;
        /// kWeights, "exp_avg", "exp_avg_sq", and with an EMA kAverage.
        std::map<std::string, StateBuffer> state;
    };

    Optimizer(Rank& rank, Executor& executor, const OptimizerSettings& settings, const Strategy& strategy,
              const ValueSource& source);

    /// Applies the executor's gradients, multiplied by `gradientScale`.
    void update(double learningRate, double gradientScale);

    std::vector<Part>& parts() { return m_parts; }
    [[nodiscard]] const Part& largestPart() const;
    /// One kind of a part's state for the whole segment, in fp32. A collective.
    [[nodiscard]] Tensor gather(const Part& part, const std::string& kind) const;
    /// Gives the network the master weights after they were set from outside. A collective.
    void publishAll();

private:
    /// While the CPU updates one part, the next one's gradient comes down and the last one's weights go up.
    void updateOffloaded(const std::vector<Part*>& parts, const std::vector<Tensor>& gradients, double learningRate);
    void publish(const Part& part) const;

    Rank* m_rank;
    Executor* m_executor;
    OptimizerSettings m_settings;
    bool m_offloaded;
    std::vector<Part> m_parts;
    /// In RAM. Parts take turns in them, first with their gradient and then with their new weights.
    std::array<Tensor, 2> m_staging;
};

}  // namespace danlu
