#include "models/families/cosyvoice/files.h"

#include "base/error.h"
#include "models/families/cosyvoice/language/tokenizers.h"
#include "models/families/cosyvoice/pipeline.h"
#include "models/families/cosyvoice/specimens.h"

namespace danlu::cosyvoice {
namespace {

constexpr const char* kLanguagePart = "llm";

std::string variantOf(int version) {
    return version == 1 ? "300M" : std::to_string(version) + "-0.5B";
}

/// The shapes leave heads, strides and rates open, so each network is declared from the config.
PartKind partKind(const char* key, std::vector<Renaming> layouts, std::vector<std::string> marks,
                  Network (*network)(const ModelConfig&), std::vector<std::string> spare = {}) {
    const auto identify = [marks = std::move(marks), network, spare = std::move(spare)](
                              const StoredShapes& shapes, const Json& config) -> std::optional<PartIdentity> {
        if (!std::ranges::all_of(marks, [&](const std::string& name) { return shapes.has(name); })) return std::nullopt;
        if (config.empty()) throw InputError("config.cosyvoice_absent");
        const ModelConfig parsed = ModelConfig::parse(config);
        return PartIdentity{variantOf(parsed.version()), config, network(parsed), spare, parsed.isMiniature()};
    };
    return {key, PartRole::Other, std::move(layouts), identify};
}

std::vector<Variant> variantsOf(const ModelFiles& files) {
    const ModelConfig config = ModelConfig::parse(files.config(kTransformer));
    // Releases of one version have flow models of the same shapes, so what a folder lacks is not taken from another.
    for (const std::string& name :
         std::vector<std::string>{"flow.pt", "hift.pt", kSpeakerEncoderFile, config.speechTokenizerFile()}) {
        const fs::path file = files.configFolder() / name;
        std::error_code absent;
        if (!fs::exists(file, absent)) throw InputError("config.cosyvoice_incomplete", {{"path", file.string()}});
    }
    const std::string variant = variantOf(config.version());
    const Need tokenizer = config.version() == 1
                               ? Need{kTokenizer, "", whisperVocabularyNames(), "cosyvoice_vocabulary_missing"}
                               : Need{kTokenizer, "", {fs::path(kQwenFolder) / "vocab.json"}};
    return {{variant, {{kFlow, variant, {"flow.pt"}}, {kVocoder, variant, {"hift.pt"}}, tokenizer}}};
}

Release releaseNamed(const std::string& title, int version, std::int64_t bytes) {
    const std::string name = "FunAudioLLM/" + title;
    // The repositories also hold each network in several compiled forms.
    Release release{.name = name,
                    .variant = variantOf(version),
                    .title = title,
                    .files = {{name,
                               {"cosyvoice*.yaml", "llm.pt", "flow.pt", "hift.pt", "spk2info.pt", kSpeakerEncoderFile,
                                "speech_tokenizer_v?.onnx", std::string(kQwenFolder) + "/*"},
                               bytes,
                               version == 3 ? name : "iic/" + title}},
                    .licence = "Apache-2.0",
                    .licenceAddress = "https://github.com/FunAudioLLM/CosyVoice/blob/main/LICENSE"};
    release.preference = version - 1;
    if (version == 1)
        release.files.push_back({"openai/whisper-tiny", {"vocab.json"}, 840'000, "openai-mirror/whisper-tiny"});
    return release;
}

std::unique_ptr<Model> outlineOf(const Release& release, const ModelSource& source) {
    const int version = release.variant == variantOf(1) ? 1 : (release.variant == variantOf(2) ? 2 : 3);
    return outline(version, source.part.value_or(kLanguagePart));
}

}  // namespace

Family family() {
    const Renaming original("original");
    PartKind language =
        partKind(kTransformer, {original}, {"speech_embedding.weight", "llm_decoder.weight"},
                 [](const ModelConfig& config) { return languageModel(config.language); }, {kQwenOutput});
    language.role = PartRole::Backbone;
    language.tokenizer = kTokenizer;
    language.releasedAt = {"llm.pt"};
    return {.name = "cosyvoice",
            .parts = {language,
                      partKind(kFlow, {original}, {"input_embedding.weight", "spk_embed_affine_layer.weight"},
                               [](const ModelConfig& config) { return flow(config.flow); }),
                      partKind(kVocoder, vocoderLayouts(), {"m_source.l_linear.weight"},
                               [](const ModelConfig& config) { return vocoder(config.vocoder); })},
            // The language model learns how someone speaks, and then the flow model learns how they sound.
            .trainableParts = {{.name = kLanguagePart, .predictsTokens = true, .next = kFlow}, {.name = kFlow}},
            .privateFolders = {kQwenFolder},
            .configFiles = {"cosyvoice3.yaml", "cosyvoice2.yaml", "cosyvoice.yaml"},
            .readConfig = ModelConfig::read,
            .releases = {releaseNamed("Fun-CosyVoice3-0.5B-2512", 3, 5'420'000'000),
                         releaseNamed("CosyVoice2-0.5B", 2, 4'080'000'000),
                         releaseNamed("CosyVoice-300M", 1, 2'300'000'000),
                         releaseNamed("CosyVoice-300M-SFT", 1, 2'300'000'000),
                         releaseNamed("CosyVoice-300M-Instruct", 1, 2'300'000'000)},
            .variants = variantsOf,
            .open = open,
            .outline = outlineOf,
            .specimens = specimens};
}

}  // namespace danlu::cosyvoice
