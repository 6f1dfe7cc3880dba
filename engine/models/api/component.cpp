#include "models/api/component.h"

#include <ATen/core/grad_mode.h>

#include "nn/pass.h"
#include "nn/shape_kernels.h"
#include "weights/checksum.h"

namespace danlu {

Network bothHalves(Network encoder, Network decoder) {
    std::ranges::move(decoder, std::back_inserter(encoder));
    return encoder;
}

std::string fingerprint(const TensorSource& weights) {
    constexpr std::size_t kPage = 4096;
    std::string sample;
    for (const std::string& name : weights.names()) {
        sample += name + Json(weights.header(name).shape).dump();
        for (const Tensor& tensor : weights.ingredients(name)) {
            const std::string_view bytes(static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes());
            const std::size_t length = std::min(bytes.size(), kPage);
            sample.append(bytes.substr(0, length)).append(bytes.substr(bytes.size() - length));
        }
    }
    return checksumOf(sample);
}

Tensor pixelsOf(const Frames& frames) {
    const Shape shape{1, frames.count, frames.height, frames.width, 3};
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): from_blob has no read-only form.
    auto* bytes = const_cast<std::uint8_t*>(frames.rgb_THWC.data());
    return (frames.rgb_THWC.empty() ? standIn(shape, at::kByte) : at::from_blob(bytes, shape, at::kByte))
        .permute({0, 4, 1, 2, 3});
}

std::vector<TensorMap> runStreamed(const Component& component, std::vector<TensorMap> inputs,
                                   const Placement& placement) {
    const at::NoGradGuard unrecorded;
    const bool imagined = placement.device.is_meta();
    if (imagined) installShapeKernels();
    const auto toHost = [&](const Tensor& tensor) {
        return imagined ? standIn(tensor.sizes(), tensor.scalar_type()) : tensor.to(at::kCPU);
    };
    for (TensorMap& activations : inputs) {
        for (auto& [name, tensor] : activations)
            tensor = tensor.to(placement.device, tensor.scalar_type(), false, imagined);
    }
    for (const Unit& unit : component.network) {
        TensorMap weights;
        for (const WeightSpec& spec : unit.weights) {
            const at::ScalarType type = spec.fullPrecision ? at::kFloat : placement.type;
            weights[spec.name] = imagined ? at::empty(spec.shape, at::dtype(type).device(at::kMeta))
                                          : component.weights->tensor(spec.name).to(placement.device, type);
        }
        const bool isLast = &unit == &component.network.back();
        for (TensorMap& activations : inputs) {
            Pass pass;
            TensorMap outputs = unit.run(Weights(weights), activations, pass);
            if (isLast) activations.clear();
            for (auto& [name, output] : outputs) activations[name] = isLast ? toHost(output) : output;
        }
    }
    return inputs;
}

}  // namespace danlu
