#include "runner/acceptance/random_model.h"

#include "models/catalogue.h"
#include "models/families/wan/variant.h"
#include "runner/probes/synthetic.h"
#include "weights/renamed_weights.h"

namespace danlu {
namespace {

std::map<std::string, Shape> declaredShapes(const Network& network) {
    std::map<std::string, Shape> shapes;
    for (const Unit& unit : network) {
        for (const WeightSpec& spec : unit.weights) shapes[spec.name] = spec.shape;
    }
    return shapes;
}

std::map<std::string, RandomPart> wanParts(const Json& configs) {
    const auto design = wan::Design::parse("2.1", configs, Json::object());
    Network vae = vaeEncoder(design.vae);
    std::ranges::move(vaeDecoder(design.vae), std::back_inserter(vae));
    std::map<std::string, RandomPart> parts{
        {kTransformer, {configs.at(kTransformer), dit(design.transformer)}},
        {kVae, {configs.at(kVae), vae}},
        {kTextEncoder, {configs.at(kTextEncoder), umt5Network(design.textEncoder)}}};
    if (design.imageEncoder)
        parts[kImageEncoder] = {configs.at(kImageEncoder), wan::imageEncoder(*design.imageEncoder)};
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

std::unique_ptr<Model> openRandomModel(ModelFiles files, const std::map<std::string, RandomPart>& parts) {
    const Renaming unchanged("random");
    for (const auto& [key, part] : parts) {
        const auto stored = withRandomWeights(part.network, Random(0)).weights;
        const StoredShapes shapes(*stored, "", unchanged, key);
        files.parts[key] = {.config = part.config,
                            .weights = std::make_shared<RenamedWeights>(stored, shapes, declaredShapes(part.network))};
    }
    return std::ranges::find(allFamilies(), files.family, &Family::name)->open(files);
}

Json smallWanConfigs() {
    return {
        {kTransformer, {{"num_attention_heads", 3}, {"ffn_dim", 1024}, {"num_layers", 2}, {"text_dim", 128}}},
        {kVae, {{"base_dim", 8}, {"num_res_blocks", 1}}},
        {kTextEncoder, {{"vocab_size", 256}, {"d_model", 128}, {"d_ff", 256}, {"num_layers", 2}, {"num_heads", 2}}}};
}

std::unique_ptr<Model> openRandomWan(const std::string& variant, const Json& configs, const fs::path& scratch) {
    return openRandomModel(
        {.family = "wan", .variant = variant, .tokenizers = {{kTokenizer, writeLetterTokenizer(scratch)}}},
        wanParts(configs));
}

void writeRandomWan(const fs::path& folder, const Json& configs) {
    for (const auto& [key, part] : wanParts(configs)) {
        std::vector<TensorHeader> headers;
        for (const auto& [name, shape] : declaredShapes(part.network)) headers.push_back({name, shape, at::kBFloat16});
        makeFolder(folder / key);
        writeFileAtomically(folder / key / "config.json", part.config.dump());
        SafetensorsWriter writer(folder / key / "model.safetensors", headers);
        for (const TensorHeader& each : headers)
            writer.write(each.name, randomWeight(each.shape, Random(0).at(each.name)));
        writer.commit();
    }
    writeLetterTokenizer(folder);
}

}  // namespace danlu
