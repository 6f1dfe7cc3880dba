#include "models/specimens/video_specimen.h"

#include "models/shared/umt5.h"
#include "models/specimens/random_weights.h"

namespace danlu {
namespace {

/// One half of the model's VAE, as the model itself runs it.
Coder vaeCoder(const std::shared_ptr<const VideoModel>& model, const Bucket& size, bool decodes) {
    return [model, size, decodes](const Placement& placement) {
        if (decodes) {
            return model->decode(upload(Random(0).normal(model->noiseShape(size)).unsqueeze(0), placement.device),
                                 placement);
        }
        const Tensor pixels = randomPixels({pixelsIn(size) * 3});
        const std::span bytes(pixels.const_data_ptr<std::uint8_t>(), pixels.numel());
        std::vector<Tensor> results;
        const Frames clip{size.frames, size.height, size.width, 1, {bytes.begin(), bytes.end()}};
        for (const auto& [name, values] : model->encodeMedia(clip, placement)) {
            // A codec may also note the clip's size and rate, whose large numbers would hide any error.
            if (values.dim() > 1) results.push_back(values.to(at::kFloat).flatten());
        }
        return at::cat(results);
    };
}

}  // namespace

Specimen videoSpecimen(const std::shared_ptr<const VideoModel>& model, const Bucket& bucket) {
    const auto preview = [model, bucket](const RunNetwork& run, const Example& example, const Placement& placement) {
        TensorMap prompt = example.text;
        for (const auto& [name, values] : example.media) {
            if (name.starts_with("start")) prompt[name] = values;
        }
        const VideoSampling settings{
            .width = bucket.width, .height = bucket.height, .fps = 8, .steps = 2, .guidance = 2, .shift = 3};
        const Denoise denoise = [&](TensorMap inputs, int /*expert*/) { return run(std::move(inputs)); };
        const TensorMap negative = randomExample(model->placeholder(bucket, std::array{std::string("a")}), 2).text;
        const Latents made =
            model->sample(denoise, model->noiseFor(bucket, Random(0)), prompt, negative, settings, placement);
        return made.sound.defined() ? at::cat({made.picture.flatten(), made.sound.flatten()}) : made.picture;
    };
    Specimen specimen = specimenOf(model, model->placeholder(bucket, std::array{std::string(45, 'a')}));
    specimen.preview = preview;
    return specimen;
}

void addVae(Specimens& specimens, const std::string& name, const Bucket& size,
            const std::function<std::shared_ptr<const VideoModel>()>& open) {
    specimens.coders.emplace_back(name + "-encoder", [=] { return vaeCoder(open(), size, false); });
    specimens.coders.emplace_back(name + "-decoder", [=] { return vaeCoder(open(), size, true); });
}

Bucket specimenClip(const SpecimenScale& scale, int frames) {
    return scale.isShort ? Bucket{frames, 48, 112} : Bucket{frames, 272, 368};
}

Tensor randomPixels(const Shape& shape) {
    return Random(0).uniform(shape, 255).abs().to(at::kByte);
}

Json smallT5(const char* type) {
    return {{"model_type", type}, {"vocab_size", 256}, {"d_model", kSmallT5Width},
            {"d_ff", 256},        {"num_layers", 2},   {"num_heads", 3}};
}

Coder t5Coder(const Json& config, std::int64_t tokens) {
    const Component encoder = withRandomWeights(umt5Network(Umt5Config::parse(config)), Random(0));
    // T5 leaves the scale of its scores to the queries' weights.
    for (const std::string& name : encoder.weights->names()) {
        if (name.ends_with(".q.weight")) encoder.weights->tensor(name).div_(8);
    }
    return [encoder, ids = randomIds({tokens}, Random(1))](const Placement& placement) {
        const auto tokenize = [&](std::string_view) {
            return Shape(ids.const_data_ptr<std::int64_t>(), ids.const_data_ptr<std::int64_t>() + ids.numel());
        };
        return encodeWithT5(encoder, std::array{std::string()}, tokenize, placement).front().at("text");
    };
}

}  // namespace danlu
