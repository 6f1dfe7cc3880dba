#include "models/families/wan/specimens.h"

#include "models/families/wan/pipeline.h"
#include "models/families/wan/releases.h"
#include "models/families/wan/variant.h"
#include "models/specimens/random_weights.h"
#include "models/specimens/video_specimen.h"

namespace danlu::wan {
namespace {

std::map<std::string, RandomPart> wanParts(const Json& configs) {
    const auto config = PipelineConfig::parse("2.1", configs, Json::object());
    Network vae = vaeEncoder(config.vae);
    std::ranges::move(vaeDecoder(config.vae), std::back_inserter(vae));
    std::map<std::string, RandomPart> parts{
        {kTransformer, {configs.at(kTransformer), dit(config.transformer)}},
        {kVae, {configs.at(kVae), vae}},
        {kTextEncoder, {configs.at(kTextEncoder), umt5Network(config.textEncoder)}}};
    if (config.imageEncoder) parts[kImageEncoder] = {configs.at(kImageEncoder), imageEncoder(*config.imageEncoder)};
    return parts;
}

/// Each printable ASCII character is a token.
fs::path writeLetterTokenizer(const fs::path& modelFolder) {
    Json file = Json::parse(R"({
        "added_tokens": [], "normalizer": null, "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "post_processor": {"single": [{"Sequence": {}}, {"SpecialToken": {"id": "</s>"}}],
                           "special_tokens": {"</s>": {"ids": [1]}}},
        "model": {"type": "Unigram", "unk_id": 2, "vocab": [["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["▁", -1]]}})");
    for (char letter = '!'; letter <= '~'; ++letter) file["model"]["vocab"].push_back({std::string(1, letter), -1});
    makeFolder(modelFolder / kTokenizer);
    writeFileAtomically(modelFolder / kTokenizer / "tokenizer.json", file.dump());
    return modelFolder / kTokenizer;
}

}  // namespace

Json smallWanConfigs() {
    return {
        {kTransformer, {{"num_attention_heads", 3}, {"ffn_dim", 1024}, {"num_layers", 2}, {"text_dim", 128}}},
        {kVae, {{"base_dim", 8}, {"num_res_blocks", 1}}},
        {kTextEncoder, {{"vocab_size", 256}, {"d_model", 128}, {"d_ff", 256}, {"num_layers", 2}, {"num_heads", 2}}}};
}

std::unique_ptr<VideoModel> openRandomWan(const std::string& variant, const Json& configs, const fs::path& scratch) {
    const ModelFiles files{
        .family = "wan", .variant = variant, .tokenizers = {{kTokenizer, writeLetterTokenizer(scratch)}}};
    return open(withRandomParts(files, wanParts(configs)));
}

void writeRandomWan(const fs::path& folder, const Json& configs) {
    writeRandomParts(folder, wanParts(configs));
    writeLetterTokenizer(folder);
}

Specimens specimens(const SpecimenScale& scale) {
    const Json vision{{"hidden_size", 160},
                      {"num_hidden_layers", 3},
                      {"num_attention_heads", 2},
                      {"patch_size", 14},
                      {"hidden_act", "gelu"}};
    const auto openSmall = [scale](const std::string& variant,
                                   const Json& changes) -> std::shared_ptr<const VideoModel> {
        Json configs = smallWanConfigs();
        configs.merge_patch(changes);
        return openRandomWan(variant, configs, scale.scratch);
    };
    const Json starts{{kTransformer, {{"in_channels", 36}, {"image_dim", 160}}}, {kImageEncoder, vision}};
    Specimens all;
    const Bucket clip = specimenClip(scale, 9);
    all.trained = {{"transformer", [=] { return videoSpecimen(openSmall("2.1-T2V", Json::object()), clip); }},
                   {"image-to-video", [=] { return videoSpecimen(openSmall("2.1-I2V", starts), clip); }}};
    // cuDNN's attention serves only from 4,096 tokens on.
    if (!scale.isShort) {
        all.trained.emplace_back(
            "long-clip", [=] { return videoSpecimen(openSmall("2.1-T2V", Json::object()), specimenClip(scale, 41)); });
    }
    all.coders = {{"umt5", [scale] { return t5Coder(smallT5("umt5"), specimenTokens(scale)); }},
                  {"clip-vision", [vision] {
                       return streamedCoder(imageEncoder(ClipVisionConfig::parse(vision)),
                                            {{"pixels", randomPixels({1, 3, 120, 208})}}, "features");
                   }}};

    const Json first{{kVae, {{"base_dim", scale.isShort ? 8 : 96}}}};
    addVae(all, "vae", specimenClip(scale, 5), [=] { return openSmall("2.1-T2V", first); });
    // At its released width, the CPU would need minutes for Wan 2.2's.
    Json second{{kVae, releasedVae22()}, {kTransformer, {{"out_channels", 48}}}};
    second[kVae].update({{"base_dim", scale.isShort ? 8 : 32}, {"decoder_base_dim", scale.isShort ? 8 : 32}});
    addVae(all, "vae-2.2", {5, 2 * clip.height, 2 * clip.width}, [=] { return openSmall("2.2-TI2V", second); });
    return all;
}

}  // namespace danlu::wan
