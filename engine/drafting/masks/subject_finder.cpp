#include "drafting/masks/subject_finder.h"

#include "base/error.h"

namespace danlu::drafting {

SubjectFinder::SubjectFinder(const fs::path& file)
    : m_network(file, "model.onnx", {{at::kFloat, {1, 3, OnnxNetwork::kAsDeclared, OnnxNetwork::kAsDeclared}}}) {
    constexpr std::int64_t kUsualSide = 1024;
    const Shape declared = m_network.shapeOfInput(0);
    for (const std::int64_t side : {declared[2], declared[3]}) m_size.push_back(side > 0 ? side : kUsualSide);
}

Tensor SubjectFinder::subjectIn(const Frames& picture) const {
    const auto byChannel = [](const std::vector<float>& values) { return at::tensor(values).view({3, 1, 1}); };
    const Tensor pixels_BCHW =
        at::tensor(picture.rgb_THWC).view({1, picture.height, picture.width, 3}).permute({0, 3, 1, 2}) / 255.0;
    const Tensor scaled = at::_upsample_bilinear2d_aa(pixels_BCHW, m_size, /*align_corners=*/false);
    const Tensor answer =
        m_network.run({(scaled - byChannel({0.485F, 0.456F, 0.406F})) / byChannel({0.229F, 0.224F, 0.225F})});
    m_network.expect(answer.is_floating_point() && answer.numel() == m_size[0] * m_size[1]);
    // Some exports end in their sigmoid, and others before it.
    constexpr double kRounding = 1e-3;
    const bool areLogits = (answer - 0.5).abs().max().item<double>() > 0.5 + kRounding;
    return (areLogits ? answer.sigmoid() : answer.clamp(0, 1)).view(m_size);
}

fs::path onnxFileAt(const fs::path& path) {
    std::error_code error;
    if (!fs::is_directory(path, error)) return path;
    for (const char* usual : {"model.onnx", "onnx/model.onnx"}) {
        if (fs::exists(path / usual, error)) return path / usual;
    }
    std::vector<fs::path> files;
    for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
        if (entry->path().extension() == ".onnx") files.push_back(entry->path());
    }
    if (files.size() != 1) throw InputError("masking.no_network", {{"path", path.string()}});
    return files.front();
}

}  // namespace danlu::drafting
