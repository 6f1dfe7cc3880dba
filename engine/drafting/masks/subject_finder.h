#pragma once

#include "dataset/media/frames.h"
#include "models/shared/onnx.h"

namespace danlu::drafting {

/// A background-removal network such as BiRefNet. It takes one picture, scaled to its own size and normalised as
/// ImageNet's are, and gives a logit or a probability for each pixel. Failures throw InputError.
class SubjectFinder {
public:
    explicit SubjectFinder(const fs::path& file);

    /// [h, w] at the network's size, from 0 for the background to 1 for the subject.
    [[nodiscard]] Tensor subjectIn(const Frames& picture) const;

private:
    OnnxNetwork m_network;
    Shape m_size;
};

/// Takes a file, or a folder that holds one as model.onnx, as onnx/model.onnx, or as its only ONNX file. Throws
/// InputError.
fs::path onnxFileAt(const fs::path& path);

}  // namespace danlu::drafting
