#include "models/specimens/specimen.h"

#include "models/specimens/random_weights.h"

namespace danlu {

Specimen specimenOf(const std::shared_ptr<const Model>& model, Example placeholder) {
    return {.component = model->trainable(),
            .loss = model->loss(),
            .result = model->result(),
            .placeholder = std::move(placeholder),
            .trainingInputs = std::bind_front(&Model::trainingInputs, model),
            .expertFor = std::bind_front(&Model::expertFor, model),
            .splitsSequence = model->splitsSequence()};
}

int specimenTokens(const SpecimenScale& scale) {
    return scale.isShort ? 37 : 1051;
}

Coder streamedCoder(Network network, TensorMap inputs, const char* output) {
    return [encoder = withRandomWeights(std::move(network), Random(0)), inputs = std::move(inputs),
            output](const Placement& placement) { return runStreamed(encoder, {inputs}, placement)[0].at(output); };
}

Tensor randomIds(const Shape& shape, const Random& random) {
    return random.uniform(shape, 31).abs().to(at::kLong);
}

Example randomExample(const Example& placeholder, int slot) {
    const Random random = Random(0).at(slot);
    Example example = placeholder;
    example.random = random;
    example.sigma = random.at("sigma").uniform();
    if (slot % 3 == 2) example.heldFrames = {0};
    example.dropsCaption = slot % 4 == 3;
    for (TensorMap* tensors : {&example.media, &example.text, &example.blankText}) {
        for (auto& [name, values] : *tensors) {
            if (!values.is_meta()) continue;
            Shape shape = values.sizes().vec();
            const bool isPooled = values.is_floating_point() && shape.size() == 1;
            if (tensors == &example.text && !isPooled && slot % 2 == 1) shape.front() = shape.front() / 2 + 1;
            values = values.is_floating_point() ? random.at(name).normal(shape) : randomIds(shape, random.at(name));
        }
    }
    return example;
}

}  // namespace danlu
