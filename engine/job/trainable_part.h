#pragma once

#include <string>

namespace danlu {

/// A network that `train.part` can choose, in a model whose networks are trained one at a time.
struct TrainablePart {
    /// The value of `train.part`. Unless the part is the backbone, this is also its component key. The message
    /// "choice.train.part.NAME" is its label.
    std::string name;
    /// Whether its training reports an accuracy.
    bool predictsTokens = false;
    /// The part that is usually trained on this one's result, or empty. The messages "follow_up.NEXT.label" and
    /// "follow_up.NEXT.help" offer that job.
    std::string next;

    bool operator==(const TrainablePart&) const = default;
};

}  // namespace danlu
