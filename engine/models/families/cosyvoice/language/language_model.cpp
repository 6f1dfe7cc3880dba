#include "models/families/cosyvoice/language/language_model.h"

#include "models/discovery/config_reader.h"
#include "nn/token_scores.h"

namespace danlu::cosyvoice {
namespace {

constexpr const char* kEncodedText = "encoded_text";

/// While speech is generated, only the first pass has a text.
Unit onlyWith(const std::string& activation, Unit unit) {
    unit.mayRead.insert(unit.mayRead.end(), unit.reads.begin(), unit.reads.end());
    unit.reads.clear();
    unit.run = [activation, run = unit.run](const Weights& weights, const TensorMap& inputs, Pass& pass) {
        return inputs.contains(activation) ? run(weights, inputs, pass) : TensorMap();
    };
    return unit;
}

Unit textEmbeddingUnit(const LanguageConfig& config) {
    const std::string table = config.qwen ? kQwenEmbedding : "text_embedding.weight";
    const auto run = [table](const Weights& weights, const TensorMap& inputs, Pass& /*pass*/) -> TensorMap {
        return {{kEncodedText, at::embedding(weights[table], inputs.at("text"))}};
    };
    return {.name = table.substr(0, table.rfind('.')),
            .weights = {{table, {config.textVocabulary, config.qwen ? config.width : config.textEncoder.inputWidth}}},
            .reads = {"text"},
            .run = run};
}

/// Each sample's start and task tokens, speaker, text and speech, in the rows that "order" counts.
Tensor sequencePieces(const LanguageConfig& config, const Weights& weights, const TensorMap& inputs,
                      const Tensor& speech_BLD, const Pass& pass) {
    const Tensor startAndTask = config.version == 3 ? weights["speech_embedding.weight"].slice(
                                                          0, config.speechVocabulary, config.speechVocabulary + 3, 2)
                                                    : weights["llm_embedding.weight"];
    const Tensor marks = startAndTask.expand({speech_BLD.size(0), -1, -1});
    if (config.qwen) return at::cat({marks, inputs.at(kEncodedText), speech_BLD}, 1);
    const Tensor& speaker = inputs.at("speaker");
    const Tensor direction = speaker / at::linalg_vector_norm(speaker, 2, 1, /*keepdim=*/true).clamp_min(1e-12);
    return at::cat({marks, Linear(weights.in("spk_embed_affine_layer"), pass)(direction.to(marks.dtype())).unsqueeze(1),
                    Linear(weights.in("text_encoder_affine_layer"), pass)(inputs.at(kEncodedText)), speech_BLD},
                   1);
}

Unit sequenceUnit(const LanguageConfig& config) {
    const std::int64_t rows = config.qwen ? config.outputs() : config.speechVocabulary;
    Unit unit{.name = "speech_embedding",
              .weights = {{"speech_embedding.weight", {rows, config.width}}},
              .reads = {"speech"},
              .mayRead = {"order", "speaker", kEncodedText, "offset"}};
    if (config.version < 3) unit.weights.insert(unit.weights.begin(), {"llm_embedding.weight", {2, config.width}});
    if (!config.qwen) {
        declareLinear(unit.weights, {"text_encoder_affine_layer", {config.width, config.textEncoder.width}});
        declareLinear(unit.weights, {"spk_embed_affine_layer", {config.width, config.speakerWidth}});
    }
    unit.run = [config](const Weights& weights, const TensorMap& inputs, Pass& pass) {
        Tensor hidden = at::embedding(weights["speech_embedding.weight"], inputs.at("speech"));
        if (inputs.contains("order"))
            hidden =
                at::embedding(sequencePieces(config, weights, inputs, hidden, pass).flatten(0, 1), inputs.at("order"));
        TensorMap outputs{{"hidden", hidden}};
        if (config.qwen) outputs[kRopeTable] = llamaRopeTable(*config.qwen, inputs, hidden.size(1), hidden.device());
        return outputs;
    };
    return unit;
}

Unit speechHeadUnit(const LanguageConfig& config) {
    Unit unit{.name = "llm_decoder", .reads = {"hidden"}, .mayRead = {"targets"}};
    unit.weights.push_back({"llm_decoder.weight", {config.outputs(), config.qwen ? config.width : config.body.width}});
    if (config.version < 3) unit.weights.push_back({"llm_decoder.bias", {config.outputs()}});
    unit.run = [](const Weights& weights, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Linear head(weights.in("llm_decoder"), pass);
        if (inputs.contains("targets")) return scoreTokens(inputs.at("hidden"), head, inputs.at("targets"));
        return {{"logits", head(inputs.at("hidden").select(1, -1))}};
    };
    return unit;
}

TokenSampling parseTokenSampling(const Json& config) {
    const ConfigReader reader(config, "CosyVoice");
    return {reader.positive("top_p", 0.8), reader.size("top_k", 25), reader.size("win_size", 10),
            reader.positive("tau_r", 0.1)};
}

}  // namespace

LanguageConfig LanguageConfig::parse(const Json& config, const Json& qwenConfig) {
    const ConfigReader reader(config, "CosyVoice");
    const Json kind = config.value("_class", Json());
    const bool isQwen = kind == kQwenClass || kind == kThirdClass;
    const Shape runs = reader.sizes("mix_ratio", {5, 15});
    reader.check("mix_ratio", runs.size() == 2);
    reader.expect("lsm_weight", 0);
    LanguageConfig parsed{.version = kind == kThirdClass ? 3 : (isQwen ? 2 : 1),
                          .width = reader.size("llm_input_size", isQwen ? 896 : 1024),
                          .speechVocabulary = reader.size("speech_token_size", isQwen ? 6561 : 4096),
                          .speakerWidth = reader.size("spk_embed_dim", 192),
                          .textRun = runs[0],
                          .speechRun = runs[1],
                          .sampling = parseTokenSampling(config.value("sampling", Json::object()))};
    if (isQwen) {
        parsed.qwen = LlamaConfig::parse(qwenConfig, kQwen2);
        parsed.qwen->prefix = "llm.model.";
        parsed.textVocabulary = parsed.qwen->vocabulary;
        reader.check("llm_input_size", parsed.width == parsed.qwen->width);
        return parsed;
    }
    reader.expect("_class", "cosyvoice.llm.llm.TransformerLM");
    parsed.textVocabulary = reader.size("text_token_size", 51866);
    parsed.textEncoder = EncoderConfig::parse(config.value("text_encoder", Json()));
    parsed.body = EncoderConfig::parse(config.value("llm", Json()));
    reader.check("static_chunk_size", parsed.textEncoder.chunk == 1 && parsed.body.chunk == 1);
    reader.check("llm_input_size", parsed.width == parsed.body.inputWidth);
    return parsed;
}

LanguageConfig LanguageConfig::released(int version) {
    const auto stack = [](const std::string& kind, int inputWidth, int layers, const char* inputLayer) {
        return Json{{"_class", "cosyvoice.transformer.encoder." + kind},
                    {"input_size", inputWidth},
                    {"input_layer", inputLayer},
                    {"num_blocks", layers},
                    {"output_size", 1024},
                    {"attention_heads", 16},
                    {"linear_units", 4096},
                    {"static_chunk_size", 1}};
    };
    if (version == 1) {
        return parse({{"text_encoder", stack("ConformerEncoder", 512, 6, "linear")},
                      {"llm", stack("TransformerEncoder", 1024, 14, "linear_legacy")}},
                     {});
    }
    return parse({{"_class", version == 3 ? kThirdClass : kQwenClass}}, {{"model_type", "qwen2"},
                                                                         {"vocab_size", 151936},
                                                                         {"hidden_size", 896},
                                                                         {"intermediate_size", 4864},
                                                                         {"num_hidden_layers", 24},
                                                                         {"num_attention_heads", 14},
                                                                         {"num_key_value_heads", 2},
                                                                         {"rope_theta", 1e6},
                                                                         {"tie_word_embeddings", true}});
}

Network languageModel(const LanguageConfig& config) {
    Network network{onlyWith("text", textEmbeddingUnit(config))};
    if (!config.qwen) {
        for (Unit& unit : encoder(config.textEncoder, "text_encoder", kEncodedText))
            network.push_back(onlyWith(kEncodedText, std::move(unit)));
    }
    network.push_back(sequenceUnit(config));
    std::ranges::move(config.qwen ? llamaBody(*config.qwen) : encoder(config.body, "llm", "hidden"),
                      std::back_inserter(network));
    network.push_back(speechHeadUnit(config));
    return network;
}

Workload languageWorkload(const LanguageConfig& config, std::int64_t textTokens, std::int64_t speechTokens) {
    Workload workload;
    const auto length = static_cast<double>(textTokens + speechTokens);
    for (const Unit& unit : languageModel(config)) {
        const bool readsText = unit.name.starts_with("text_encoder");
        const double tokens = readsText ? static_cast<double>(textTokens) : length;
        for (const WeightSpec& weight : unit.weights) {
            if (weight.shape.size() == 2 && !unit.name.ends_with("embedding") && weight.name != kQwenEmbedding)
                workload.linear += 2 * tokens * static_cast<double>(weight.shape[0] * weight.shape[1]);
        }
        // Qwen2's kernel skips the masked half. Relative positions add a third product, and nothing is skipped.
        if (unit.isBlock)
            workload.attention += (config.qwen ? 2 : 6) * tokens * tokens * static_cast<double>(config.width);
    }
    return workload;
}

}  // namespace danlu::cosyvoice
