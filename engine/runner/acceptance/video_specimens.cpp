#include "models/api/video_model.h"
#include "models/families/hunyuan/dit.h"
#include "models/families/hunyuan/vae.h"
#include "models/families/opensora/dit.h"
#include "models/families/opensora/vae.h"
#include "models/families/wan/releases.h"
#include "models/families/wan/variant.h"
#include "models/shared/clip_text.h"
#include "models/shared/llama.h"
#include "runner/acceptance/random_model.h"
#include "runner/acceptance/specimens.h"
#include "runner/probes/synthetic.h"

namespace danlu::acceptance {
namespace {

constexpr int kSpecimenTextWidth = 128;

/// At 16 pixels a token, 17 by 23 tokens a frame.
Bucket clipOf(const Scale& scale, int frames) {
    return scale.isShort ? Bucket{frames, 48, 112} : Bucket{frames, 272, 368};
}

std::int64_t captionTokens(const Scale& scale) {
    return scale.isShort ? 37 : 1051;
}

Network bothHalves(Network encoder, Network decoder) {
    std::ranges::move(decoder, std::back_inserter(encoder));
    return encoder;
}

Tensor randomPixels(const Shape& shape) {
    return Random(0).uniform(shape, 255).abs().to(at::kByte);
}

/// One half of the model's VAE, as the model itself runs it.
Coder vaeCoder(const std::shared_ptr<const Model>& model, const Bucket& size, bool decodes) {
    return [model, size, decodes](const Placement& placement) {
        const auto& video = model->as<VideoModel>();
        if (decodes) {
            return video.decode(upload(Random(0).normal(video.noiseShape(size)).unsqueeze(0), placement.device),
                                placement);
        }
        const Tensor pixels = randomPixels({pixelsIn(size) * 3});
        const std::span bytes(pixels.const_data_ptr<std::uint8_t>(), pixels.numel());
        std::vector<Tensor> results;
        const Frames clip{size.frames, size.height, size.width, 1, {bytes.begin(), bytes.end()}};
        for (const auto& [name, values] : video.encodeMedia(clip, placement)) {
            // Open-Sora also notes the clip's format, whose large numbers would hide any error.
            if (values.dim() > 1) results.push_back(values.to(at::kFloat).flatten());
        }
        return at::cat(results);
    };
}

void addVae(FamilySpecimens& specimens, const std::string& name, const Bucket& size,
            const std::function<std::shared_ptr<const Model>()>& open) {
    specimens.coders.emplace_back(name + "-encoder", [=] { return vaeCoder(open(), size, false); });
    specimens.coders.emplace_back(name + "-decoder", [=] { return vaeCoder(open(), size, true); });
}

Json smallT5(const char* type) {
    return {{"model_type", type}, {"vocab_size", 256}, {"d_model", kSpecimenTextWidth},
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

Coder streamedCoder(Network network, TensorMap inputs, const char* output) {
    return [encoder = withRandomWeights(std::move(network), Random(0)), inputs = std::move(inputs),
            output](const Placement& placement) { return runStreamed(encoder, {inputs}, placement)[0].at(output); };
}

}  // namespace

Specimen videoSpecimen(const std::shared_ptr<const Model>& model, const Bucket& bucket) {
    const auto preview = [model, bucket](const RunNetwork& run, const Example& example, const Placement& placement) {
        const auto& video = model->as<VideoModel>();
        TensorMap prompt = example.text;
        for (const auto& [name, values] : example.media) {
            if (name.starts_with("start")) prompt[name] = values;
        }
        const SamplingSettings settings{
            .width = bucket.width, .height = bucket.height, .fps = 8, .steps = 2, .guidance = 2, .shift = 3};
        const Denoise denoise = [&](TensorMap inputs, int /*expert*/) { return run(std::move(inputs)); };
        return video.sample(denoise, Random(0).normal(video.noiseShape(bucket)), prompt,
                            randomExample(model->placeholder(bucket, std::array{std::string("a")}), 2).text, settings,
                            placement);
    };
    return {.component = model->trainable(),
            .loss = model->loss(),
            .result = model->result(),
            .placeholder = model->placeholder(bucket, std::array{std::string(45, 'a')}),
            .trainingInputs = std::bind_front(&Model::trainingInputs, model),
            .preview = preview};
}

FamilySpecimens wanSpecimens(const Scale& scale) {
    const Json vision{{"hidden_size", 160},
                      {"num_hidden_layers", 3},
                      {"num_attention_heads", 2},
                      {"patch_size", 14},
                      {"hidden_act", "gelu"}};
    const auto open = [scale](const std::string& variant, const Json& changes) -> std::shared_ptr<const Model> {
        Json configs = smallWanConfigs();
        configs.merge_patch(changes);
        return openRandomWan(variant, configs, scale.scratch);
    };
    const Json starts{{kTransformer, {{"in_channels", 36}, {"image_dim", 160}}}, {kImageEncoder, vision}};
    FamilySpecimens specimens{.family = "wan"};
    const Bucket clip = clipOf(scale, 9);
    specimens.trained = {{"transformer", [=] { return videoSpecimen(open("2.1-T2V", Json::object()), clip); }},
                         {"image-to-video", [=] { return videoSpecimen(open("2.1-I2V", starts), clip); }}};
    // cuDNN's attention serves only from 4,096 tokens on.
    if (!scale.isShort) {
        specimens.trained.emplace_back(
            "long-clip", [=] { return videoSpecimen(open("2.1-T2V", Json::object()), clipOf(scale, 41)); });
    }
    specimens.coders = {{"umt5", [scale] { return t5Coder(smallT5("umt5"), captionTokens(scale)); }},
                        {"clip-vision", [vision] {
                             return streamedCoder(wan::imageEncoder(ClipVisionConfig::parse(vision)),
                                                  {{"pixels", randomPixels({1, 3, 120, 208})}}, "features");
                         }}};

    const Json first{{kVae, {{"base_dim", scale.isShort ? 8 : 96}}}};
    addVae(specimens, "vae", clipOf(scale, 5), [=] { return open("2.1-T2V", first); });
    // At its released width, the CPU would need minutes for Wan 2.2's.
    Json second{{kVae, wan::releasedVae22()}, {kTransformer, {{"out_channels", 48}}}};
    second[kVae].update({{"base_dim", scale.isShort ? 8 : 32}, {"decoder_base_dim", scale.isShort ? 8 : 32}});
    addVae(specimens, "vae-2.2", {5, 2 * clip.height, 2 * clip.width}, [=] { return open("2.2-TI2V", second); });
    return specimens;
}

FamilySpecimens hunyuanSpecimens(const Scale& scale) {
    const Json transformer{{"num_attention_heads", 3}, {"num_layers", 1},       {"num_single_layers", 1},
                           {"num_refiner_layers", 1},  {"text_embed_dim", 512}, {"pooled_projection_dim", 128}};
    const Json llama{{"vocab_size", 256},        {"hidden_size", 512},       {"num_hidden_layers", 4},
                     {"num_attention_heads", 4}, {"num_key_value_heads", 2}, {"intermediate_size", 512}};
    const Json clip{{"vocab_size", 256}, {"hidden_size", 128}, {"num_attention_heads", 2}, {"num_hidden_layers", 2}};
    // Attention is in the innermost level, which keeps its width.
    const Json vae{{"block_out_channels", {32, 32, 64, scale.isShort ? 64 : 512}}, {"layers_per_block", 1}};
    const auto open = [=]() -> std::shared_ptr<const Model> {
        const auto vaeConfig = hunyuan::VaeConfig::parse(vae);
        return openRandomModel({.family = "hunyuan"},
                               {{kTransformer, {transformer, hunyuan::dit(hunyuan::DitConfig::parse(transformer))}},
                                {kVae, {vae, bothHalves(vaeEncoder(vaeConfig), vaeDecoder(vaeConfig))}},
                                {kTextEncoder, {llama}},
                                {kTextEncoder2, {clip}}});
    };
    FamilySpecimens specimens{.family = "hunyuan"};
    specimens.trained = {{"transformer", [=, size = clipOf(scale, 9)] { return videoSpecimen(open(), size); }}};
    specimens.coders = {{"llama",
                         [llama, tokens = captionTokens(scale)] {
                             return streamedCoder(llamaLayers(LlamaConfig::parse(llama), 2),
                                                  {{"ids", randomIds({1, tokens}, Random(1))}}, "hidden");
                         }},
                        {"clip", [clip] {
                             return streamedCoder(clipTextNetwork(ClipTextConfig::parse(clip)),
                                                  {{"ids", randomIds({1, 77}, Random(1))}}, "pooled");
                         }}};
    addVae(specimens, "vae", clipOf(scale, 5), open);
    return specimens;
}

FamilySpecimens openSoraSpecimens(const Scale& scale) {
    const Json transformer{
        {"hidden_size", 216}, {"num_heads", 3}, {"depth", 2}, {"caption_channels", kSpecimenTextWidth}};
    const Json vae{{"block_out_channels", {32, 32, 64, scale.isShort ? 64 : 512}}, {"layers_per_block", 1}};
    const auto open = [=]() -> std::shared_ptr<const Model> {
        const auto vaeConfig = opensora::VaeConfig::parse(vae);
        return openRandomModel({.family = "opensora"},
                               {{kTransformer, {transformer, opensora::dit(opensora::DitConfig::parse(transformer))}},
                                {kVae, {vae, bothHalves(vaeEncoder(vaeConfig), vaeDecoder(vaeConfig))}},
                                {kTextEncoder, {smallT5("t5")}}});
    };
    FamilySpecimens specimens{.family = "opensora"};
    specimens.trained = {{"transformer", [=, size = clipOf(scale, 3)] { return videoSpecimen(open(), size); }}};
    specimens.coders = {{"t5", [scale] { return t5Coder(smallT5("t5"), captionTokens(scale)); }}};
    addVae(specimens, "vae", clipOf(scale, 2), open);
    return specimens;
}

}  // namespace danlu::acceptance
