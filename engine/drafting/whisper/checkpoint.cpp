#include "drafting/whisper/checkpoint.h"

#include <algorithm>

#include "base/error.h"
#include "models/discovery/config_reader.h"
#include "weights/hub/digest.h"
#include "weights/stored_weights.h"

namespace danlu::whisper {
namespace {

using Shapes = std::map<std::string, std::vector<std::int64_t>>;

Tokens tokensIn(const Json& generation, const char* key, std::int64_t vocabulary) {
    Tokens tokens;
    for (const Json& token : generation.value(key, Json::array())) {
        if (token.is_number_integer() && token >= 0 && token < vocabulary) tokens.push_back(token);
    }
    return tokens;
}

/// Without a list that fits, as in a model whose decoder was cut down, all heads of the upper half serve.
std::vector<std::vector<std::int64_t>> alignmentHeadsIn(const Json& generation, const StackConfig& decoder) {
    const Json pairs = generation.value("alignment_heads", Json::array());
    const auto isBelow = [](const Json& value, std::int64_t end) {
        return value.is_number_integer() && value >= 0 && value < end;
    };
    const auto fits = [&](const Json& pair) {
        return pair.is_array() && pair.size() == 2 && isBelow(pair[0], decoder.layers) &&
               isBelow(pair[1], decoder.heads);
    };
    std::vector<std::vector<std::int64_t>> heads(decoder.layers);
    if (!pairs.empty() && std::ranges::all_of(pairs, fits)) {
        for (const Json& pair : pairs) heads[pair[0].get<std::size_t>()].push_back(pair[1]);
        return heads;
    }
    for (std::int64_t layer = decoder.layers / 2; layer < decoder.layers; ++layer) {
        for (std::int64_t head = 0; head < decoder.heads; ++head) heads[layer].push_back(head);
    }
    return heads;
}

Config readConfig(const fs::path& folder) {
    constexpr std::int64_t kMultilingualVocabulary = 51'865;
    const fs::path file = folder / "config.json";
    Json json = fs::exists(file) ? readJsonFile(file) : Json::object();
    if (json["model_type"] != "whisper") throw InputError("transcribe.not_whisper", {{"path", folder.string()}});
    const ConfigReader reader(json, "Whisper");
    Config config{.melBins = reader.size("num_mel_bins", 80),
                  .width = reader.size("d_model", 384),
                  .vocabulary = reader.size("vocab_size", kMultilingualVocabulary),
                  .mostTokens = reader.size("max_target_positions", 448)};
    const auto readStack = [&](const std::string& name) {
        const StackConfig stack{reader.size(name + "_layers", 4, 256), reader.size(name + "_attention_heads", 6),
                                reader.size(name + "_ffn_dim", 1536)};
        reader.check(name + "_attention_heads", config.width % stack.heads == 0);
        return stack;
    };
    config.encoder = readStack("encoder");
    config.decoder = readStack("decoder");
    reader.expect("activation_function", "gelu");
    reader.expect("max_source_positions", kWindowPositions);
    reader.check("max_target_positions", config.mostTokens >= 64);

    // Older folders keep these settings in config.json.
    const fs::path generation = folder / "generation_config.json";
    if (fs::exists(generation)) json.update(readJsonFile(generation));
    const Json stated = json["is_multilingual"];
    config.isMultilingual = stated.is_boolean() ? stated.get<bool>() : config.vocabulary >= kMultilingualVocabulary;
    config.suppressed = tokensIn(json, "suppress_tokens", config.vocabulary);
    config.suppressedFirst = tokensIn(json, "begin_suppress_tokens", config.vocabulary);
    config.alignmentHeads = alignmentHeadsIn(json, config.decoder);
    return config;
}

Shapes shapesOf(const Config& config) {
    const std::int64_t width = config.width;
    Shapes shapes{{"model.encoder.embed_positions.weight", {kWindowPositions, width}},
                  {"model.decoder.embed_positions.weight", {config.mostTokens, width}},
                  {"model.decoder.embed_tokens.weight", {config.vocabulary, width}}};
    const auto add = [&](const std::string& name, const std::vector<std::int64_t>& shape) {
        shapes[name + ".weight"] = shape;
        if (!name.ends_with("k_proj")) shapes[name + ".bias"] = {shape.front()};
    };
    const auto addStack = [&](const std::string& name, const StackConfig& stack,
                              const std::vector<std::string>& attentions) {
        add(name + ".layer_norm", {width});
        for (std::int64_t index = 0; index < stack.layers; ++index) {
            const std::string layer = name + ".layers." + std::to_string(index) + ".";
            for (const std::string& attention : attentions) {
                add(layer + attention + "_layer_norm", {width});
                for (const char* part : {".q_proj", ".k_proj", ".v_proj", ".out_proj"})
                    add(layer + attention + part, {width, width});
            }
            add(layer + "final_layer_norm", {width});
            add(layer + "fc1", {stack.hidden, width});
            add(layer + "fc2", {width, stack.hidden});
        }
    };
    add("model.encoder.conv1", {width, config.melBins, 3});
    add("model.encoder.conv2", {width, width, 3});
    addStack("model.encoder", config.encoder, {"self_attn"});
    addStack("model.decoder", config.decoder, {"self_attn", "encoder_attn"});
    return shapes;
}

std::shared_ptr<const TensorSource> openWeights(const fs::path& folder, const Config& config) {
    auto weights = std::make_shared<const StoredWeights>(weightSetAt(folder));
    if (weights->shortfall()) throw InputError(*weights->shortfall());
    std::ranges::for_each(weights->set().files, requireRecordedDigest);
    for (const auto& [name, shape] : shapesOf(config)) {
        // A packed or 8-bit matrix would be read without its scales.
        if (!weights->contains(name) || weights->header(name).shape != shape ||
            c10::elementSize(weights->header(name).type) < 2) {
            throw InputError("transcribe.weights_differ", {{"path", folder.string()}, {"name", name}});
        }
    }
    return weights;
}

}  // namespace

Checkpoint::Checkpoint(const fs::path& folder)
    : config(readConfig(folder)), weights(openWeights(folder, config)), vocabulary(folder, config.isMultilingual) {
    if (vocabulary.control().noTimestamps >= config.vocabulary)
        throw InputError("tokenizer.unusable", {{"path", folder.string()}});
}

std::int64_t Checkpoint::parameters() const {
    std::int64_t count = 0;
    for (const auto& [name, shape] : shapesOf(config)) count += c10::multiply_integers(shape);
    return count;
}

}  // namespace danlu::whisper
