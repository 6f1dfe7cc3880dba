#pragma once

#include <memory>

#include "base/files.h"
#include "dataset/media/frames.h"
#include "nn/placement.h"
#include "weights/safetensors.h"

namespace danlu {

/// A network with its pretrained weights.
struct Component {
    Network network;
    std::shared_ptr<const TensorSource> weights;
};

/// Declares all of a VAE's tensors.
Network bothHalves(Network encoder, Network decoder);

/// Tells weights apart, for caches and for resuming, by their shapes and the first and last page of every tensor.
std::string fingerprint(const TensorSource& weights);

/// [1, 3, T, H, W] bytes on the host, which the frames must outlive. For frames without pixels, a stand-in.
Tensor pixelsOf(const Frames& frames);

/// Passes each input through the network, and returns the results on the host. Only one unit's weights are on the
/// device at a time, so an encoder may be larger than the card. On the meta device the component needs no weights.
std::vector<TensorMap> runStreamed(const Component& component, std::vector<TensorMap> inputs,
                                   const Placement& placement);

}  // namespace danlu
