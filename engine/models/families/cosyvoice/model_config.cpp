#include "models/families/cosyvoice/model_config.h"

#include "base/error.h"
#include "models/discovery/config_reader.h"
#include "models/families/cosyvoice/hyper_yaml.h"

namespace danlu::cosyvoice {
namespace {

constexpr std::int64_t kLongestYaml = 256 << 10;

/// In its first months, CosyVoice2 had one decoder with a switch, and its code set the sizes of the chunks.
void bringUpToDate(Json& config) {
    constexpr int kReleasedChunk = 25;
    const Json::json_pointer causal("/flow/decoder/estimator/causal");
    if (!config.contains(causal) || config.at(causal) != true) return;
    config[causal.parent_pointer()]["_class"] = "cosyvoice.flow.decoder.CausalConditionalDecoder";
    if (Json& encoder = config["flow"]["encoder"]; encoder.is_object())
        encoder.emplace("static_chunk_size", kReleasedChunk);
    config[kEarlyForm] = true;
}

}  // namespace

Json ModelConfig::read(const fs::path& file) {
    const Json whole = parseHyperYaml(readFile(file, kLongestYaml), file);
    Json config;
    for (const char* key : {"llm", "flow", "hift", "feat_extractor", "get_tokenizer"}) {
        config[key] = whole.value(key, Json());
        if (!config[key].is_object()) throw InputError("config.yaml_lacks", {{"path", file.string()}, {"key", key}});
    }
    if (config["get_tokenizer"].value("_class", Json()) == "cosyvoice.tokenizer.tokenizer.get_tokenizer") {
        throw InputError("config.cosyvoice_unsupported", {{"path", file.string()}, {"version", "CosyVoice-300M-25Hz"}});
    }
    if (const Json kind = config["llm"].value("_class", Json()); kind == kQwenClass || kind == kThirdClass) {
        const fs::path qwen = file.parent_path() / kQwenFolder / "config.json";
        std::error_code absent;
        if (!fs::exists(qwen, absent)) throw InputError("config.cosyvoice_incomplete", {{"path", qwen.string()}});
        config["qwen"] = readJsonFile(qwen);
    }
    bringUpToDate(config);
    return config;
}

ModelConfig ModelConfig::parse(const Json& config) {
    const MelConfig mel = MelConfig::parse(config.at("feat_extractor"));
    const ModelConfig parsed{LanguageConfig::parse(config.at("llm"), config.value("qwen", Json())),
                             FlowConfig::parse(config.at("flow"), mel), VocoderConfig::parse(config.at("hift"), mel),
                             ConfigReader(config.at("get_tokenizer"), "CosyVoice").size("num_languages", 99)};
    const ConfigReader reader(config, "CosyVoice");
    reader.check("speech_token_size", parsed.language.speechVocabulary == parsed.flow.vocabulary);
    reader.check("spk_embed_dim", parsed.language.qwen || parsed.language.speakerWidth == parsed.flow.speakerWidth);
    return parsed;
}

ModelConfig ModelConfig::released(int version) {
    return {LanguageConfig::released(version), FlowConfig::released(version), VocoderConfig::released(version)};
}

Json ModelConfig::jobDefaults(bool trainsFlow, bool fullFinetune) const {
    // The rate of a full finetune, the clipping and the lack of weight decay are the makers'. The language model learns
    // a small dataset by heart within a few epochs; the flow model sees each recording at one noise level an epoch.
    return {{"train.lora_rank", 16},
            {"train.epochs", trainsFlow ? 30 : 10},
            {"train.batch", 8},
            {"train.learning_rate", fullFinetune ? 1e-5 : 1e-4},
            {"train.weight_decay", 0},
            {"train.max_grad_norm", 5},
            {"train.save_every", 0},
            {"validation.share", 0.05},
            {"validation.every", 0},
            {"validation.epochs", 1},
            {"preview.every", 500},
            {"preview.steps", flow.steps},
            {"preview.guidance", flow.guidance},
            {"export.from", "best"},
            {"export.best", 3}};
}

}  // namespace danlu::cosyvoice
