#pragma once

#include "tasks/task.h"

// The encoders and the decoder on tensors without data. They run apart from the training step, and no plan changes
// them.

namespace danlu {

/// The peak of a device that encodes `count` captions like this one in one pass.
std::int64_t textEncodingBytes(const DeviceEncoders& encoders, const std::string& caption, std::int64_t count,
                               at::ScalarType type);

std::int64_t mediaEncodingBytes(const DeviceEncoders& encoders, const Bucket& bucket, at::ScalarType type);

struct Decoding {
    std::int64_t bytes = 0;
    double flops = 0;
};

/// With no more than `room`, which may take tiles; empty if even those do not fit.
std::optional<Decoding> previewDecoding(const GenerationOutline& preview, at::ScalarType type, std::int64_t room);

}  // namespace danlu
