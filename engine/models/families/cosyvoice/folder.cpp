#include "models/families/cosyvoice/folder.h"

#include "models/families/cosyvoice/flow/flow_inputs.h"
#include "models/families/cosyvoice/hyper_yaml.h"
#include "models/families/cosyvoice/language/tokenizers.h"
#include "weights/file_copy.h"
#include "weights/pickle/torch_file.h"
#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu::cosyvoice {
namespace {

/// By speaker, and then by the name of an argument of the makers' `tts`.
using SpeakerEntries = std::map<std::string, TensorMap>;

SpeakerEntries readSpeakerEntries(const ModelFiles& files) {
    const fs::path file = files.configFolder() / kSpeakersFile;
    std::error_code absent;
    if (!fs::exists(file, absent)) return {};
    const StoredWeights stored(WeightSet{{file}});
    SpeakerEntries entries;
    for (const StoredTensor& tensor : stored.files().front().contents.tensors) {
        if (tensor.keys.size() == 2)
            entries[tensor.keys[0]][tensor.keys[1]] = stored.tensor(tensor.header.name).clone();
    }
    return entries;
}

/// Undefined unless the entry has them, and they are of this vocabulary.
Tensor registeredTokens(const TensorMap& entry, const std::string& name, std::int64_t vocabulary) {
    if (!entry.contains(name) || entry.at(name).numel() == 0) return {};
    const Tensor ids = entry.at(name).flatten().to(at::kLong);
    return ids.ge(0).logical_and(ids.lt(vocabulary)).all().item<bool>() ? ids : Tensor();
}

TensorMap registeredReference(const TensorMap& entry, const ModelConfig& config) {
    const Tensor speech = registeredTokens(entry, "flow_prompt_speech_token", config.flow.vocabulary);
    const auto mel = entry.find("prompt_speech_feat");
    if (!speech.defined() || mel == entry.end() || mel->second.dim() != 3 || mel->second.numel() == 0 ||
        mel->second.size(2) != config.flow.mel.bins) {
        return {};
    }
    TensorMap reference{{kSpeechTokens, speech}, {kMel, mel->second[0].to(at::kFloat)}};
    if (const Tensor text = registeredTokens(entry, "prompt_text", config.language.textVocabulary); text.defined())
        reference[kTextTokens] = text;
    return reference;
}

/// `inference_sft` reads "embedding", and `inference_zero_shot` passes on the rest.
TensorMap speakerEntryFor(const Voice& voice, const ModelConfig& config) {
    const Tensor vector = voice.vector.to(at::kFloat).reshape({1, -1});
    TensorMap entry{{"embedding", vector}, {"llm_embedding", vector}, {"flow_embedding", vector}};
    const auto add = [&](const std::string& name, const Tensor& rows) {
        entry[name] = rows.unsqueeze(0);
        entry[name + "_len"] = at::full({1}, rows.size(0), at::kInt);
    };
    // Empty ones are what the makers' `tts` takes for no recording.
    const auto [tokens, mel] = voice.reference.contains(kSpeechTokens)
                                   ? alignedRecording(config.flow, voice.reference)
                                   : std::pair(at::empty({0}, at::kInt), at::empty({0, config.flow.mel.bins}));
    add("flow_prompt_speech_token", tokens.to(at::kInt));
    add("prompt_speech_feat", mel.to(at::kFloat));
    const bool isTranscribed = voice.reference.contains(kTextTokens);
    // `inference_cross_lingual` deletes these two, so they must be there even if empty.
    add("prompt_text", isTranscribed ? voice.reference.at(kTextTokens).to(at::kInt) : at::empty({0}, at::kInt));
    add("llm_prompt_speech_token", tokens.slice(0, 0, isTranscribed ? tokens.size(0) : 0).to(at::kInt));
    return entry;
}

/// Flat and in fp32, whatever a trainer's checkpoint wrapped the source in, since the makers load it strictly.
void writeStateDict(const fs::path& file, const Part& part, const RenamedWeights::Values& values, bool hasQwen,
                    bool isTied) {
    const TensorSource& stored = part.weights->stored();
    const std::vector<std::string> names = part.weights->names();
    std::string prefix;
    for (const std::string& name : stored.names()) {
        if (!stored.contains(prefix + names.front()) && name.ends_with("." + names.front()))
            prefix = name.substr(0, name.size() - names.front().size());
    }
    std::vector<StoredTensor> tensors;
    const auto add = [&](const std::string& key, const std::string& source) {
        tensors.push_back({.header = {source, stored.header(prefix + source).shape, at::kFloat}, .keys = {key}});
    };
    for (const std::string& name : names) add(name, name);
    // Loaded after the embedding and into the same tensor, the old output layer would undo the training of it.
    if (hasQwen) add(kQwenOutput, isTied ? kQwenEmbedding : kQwenOutput);
    pickle::writeTorchFile(file, tensors,
                           [&](const std::string& name) { return part.weights->restore(prefix + name, values); });
}

}  // namespace

std::map<std::string, Voice> readVoices(const ModelFiles& files, const ModelConfig& config) {
    std::map<std::string, Voice> voices;
    for (const auto& [speaker, entry] : readSpeakerEntries(files)) {
        const auto vector = entry.find(entry.contains("embedding") ? "embedding" : "flow_embedding");
        if (vector == entry.end() || vector->second.numel() != config.flow.speakerWidth) continue;
        voices[speaker] = {vector->second.flatten().to(at::kFloat), registeredReference(entry, config)};
    }
    return voices;
}

void writeVoices(const fs::path& folder, const ModelFiles& files, const ModelConfig& config,
                 const std::map<std::string, Voice>& voices) {
    // The folder's own speakers keep only their vectors: the vocoder beside them could play their recordings.
    SpeakerEntries entries;
    for (const auto& [speaker, voice] : readVoices(files, config))
        entries[speaker] = speakerEntryFor({voice.vector}, config);
    for (const auto& [speaker, voice] : voices) entries[speaker] = speakerEntryFor(voice, config);
    TensorMap values;
    std::vector<StoredTensor> tensors;
    for (const auto& [speaker, entry] : entries) {
        for (const auto& [field, tensor] : entry) {
            const std::string name = c10::str(speaker, ".", field);
            values[name] = tensor;
            tensors.push_back({.header = {name, tensor.sizes().vec(), tensor.scalar_type()}, .keys = {speaker, field}});
        }
    }
    pickle::writeTorchFile(folder / kSpeakersFile, tensors, [&](const std::string& name) { return values.at(name); });
}

void writeNetworks(const fs::path& folder, const ModelFiles& files, const ModelConfig& config,
                   const std::string& trained, const std::function<Tensor(const std::string&)>& weights) {
    makeFolder(folder);
    const std::optional<LlamaConfig>& qwen = config.language.qwen;
    for (const auto& [key, name] : {std::pair(kTransformer, "llm.pt"), {kFlow, "flow.pt"}}) {
        const Part& part = files.parts.at(key);
        const RenamedWeights::Values unchanged = [&](const std::string& weight) {
            return part.weights->tensor(weight);
        };
        writeStateDict(folder / name, part, key == trained ? weights : unchanged, qwen && part.key == kTransformer,
                       qwen && qwen->tied);
    }
    copyFile(files.path(kVocoder), folder / "hift.pt");

    // The compiled networks that releases hold are left behind: they have the old weights.
    const fs::path source = files.configFolder();
    for (const std::string& name : {config.speechTokenizerFile(), std::string(kSpeakerEncoderFile)})
        copyFile(source / name, folder / name);
    // The makers' code tells the versions by this name.
    const Part& language = files.parts.at(kTransformer);
    const std::string number = qwen && !language.config.contains(kEarlyForm) ? std::to_string(config.version()) : "";
    writeFileAtomically(folder / ("cosyvoice" + number + ".yaml"), withoutLocalPaths(readFile(language.configFile)));
    if (!qwen) {
        const fs::path vocabulary = whisperVocabularyAt(files.path(kTokenizer));
        return copyFile(vocabulary,
                        folder / (vocabulary.extension() == ".json" ? "vocab.json" : "multilingual.tiktoken"));
    }
    // What transformers opens there, and nothing that a user may have left beside it.
    std::error_code absent;
    for (const char* name :
         {"config.json", "generation_config.json", "tokenizer_config.json", "tokenizer.json", "special_tokens_map.json",
          "added_tokens.json", "model.safetensors", "pytorch_model.bin"}) {
        if (fs::exists(source / kQwenFolder / name, absent))
            copyFile(source / kQwenFolder / name, folder / kQwenFolder / name);
    }
    for (const char* name : {"vocab.json", "merges.txt"})
        copyFile(qwenVocabularyAt(files.path(kTokenizer)) / name, folder / kQwenFolder / name);
}

}  // namespace danlu::cosyvoice
