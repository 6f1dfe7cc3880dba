#pragma once

#include "models/api/model.h"

namespace danlu {

/// Runs the trainable network and then Model::result(), however the engine has spread it. Unlike in a video's
/// sampler, the number of calls may depend on what they return.
using RunNetwork = std::function<TensorMap(TensorMap inputs)>;

/// What one preview asks of the trainable network, for the planner.
struct PreviewLoad {
    /// The inputs of its heaviest pass, on the meta device.
    TensorMap inputs;
    /// Of a usual preview.
    int passes = 0;
};

/// A model whose samples are runs of tokens. A micro-batch is padded to its longest, which changes no sample's loss.
class SequenceModel : public Model {
public:
    [[nodiscard]] bool splitsSequence() const final { return false; }
};

}  // namespace danlu
