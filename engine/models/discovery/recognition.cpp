#include "models/discovery/recognition.h"

#include <c10/util/accumulate.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "weights/fp8_scales.h"
#include "weights/renamed_weights.h"

namespace danlu {
namespace {

/// One way to read a file: as a kind of network, in one layout, under one prefix.
struct Reading {
    Part part;
    std::string prefix;
    /// The stored tensors that it reads or knows to be spare.
    std::set<std::string> claimed;
    std::size_t misfits = 0;
};

/// Files wrap a network's names in "model.diffusion_model.", "module." and the like. Any start that many names share
/// may be such a wrapping.
std::vector<std::string> prefixesOf(const std::vector<std::string>& names) {
    constexpr int kDeepest = 3;
    constexpr int kFewestTensors = 10;
    constexpr std::size_t kMostPrefixes = 64;
    std::map<std::string, int> counts;
    for (const std::string& name : names) {
        std::size_t start = 0;
        for (int depth = 0; depth < kDeepest && std::isdigit(static_cast<unsigned char>(name[start])) == 0; ++depth) {
            start = name.find('.', start) + 1;
            if (start == 0) break;
            ++counts[name.substr(0, start)];
        }
    }
    std::vector<std::string> prefixes;
    for (const auto& [prefix, count] : counts) {
        if (count >= kFewestTensors) prefixes.push_back(prefix);
    }
    std::ranges::stable_sort(prefixes, std::greater{}, [&](const std::string& prefix) { return counts.at(prefix); });
    prefixes.insert(prefixes.begin(), "");
    prefixes.resize(std::min(prefixes.size(), kMostPrefixes));
    return prefixes;
}

/// Names what people most often choose by mistake, by a piece of a tensor's name that is typical of it.
Message whatElseItIs(const std::vector<std::string>& names, const fs::path& path) {
    const auto mentions = [&](std::string_view piece) {
        return std::ranges::any_of(names,
                                   [&](const std::string& name) { return name.find(piece) != std::string::npos; });
    };
    if (mentions("lora_A") || mentions("lora_down") || mentions("lokr_w")) {
        return {"model_is_lora", {{"path", path.string()}}};
    }
    for (const auto& [piece, model] : std::initializer_list<std::pair<const char*, const char*>>{
             {"input_blocks.1.1.proj_in", "Stable Diffusion"},
             {"down_blocks.1.attentions.0.proj_in", "Stable Diffusion"},
             {"joint_blocks.0.context_block", "Stable Diffusion 3"},
             {"double_blocks.0.img_attn.qkv", "FLUX"},
             {"single_transformer_blocks.0.proj_mlp", "FLUX"},
             {"transformer_blocks.0.img_mod", "Qwen-Image"},
             {"adaln_single.emb.timestep_embedder", "LTX-Video / PixArt"},
             {"patch_embed.text_proj", "CogVideoX"},
             {"t5_yproj", "Mochi"},
             {"spatial_blocks.0.attn.qkv", "Open-Sora 1.2"}}) {
        if (mentions(piece)) return {"model_unsupported", {{"path", path.string()}, {"model", model}}};
    }
    return {"model_unknown", {{"path", path.string()}}};
}

/// Integers and 4-bit floats are stored as integer weights; scales by block are left over once fp8's are applied.
bool isQuantised(const TensorSource& weights) {
    return std::ranges::any_of(weights.names(), [&](const std::string& name) {
        if (name.ends_with(".weight")) return !at::isFloatingType(weights.header(name).type);
        return name.ends_with(".qweight") || name.ends_with(".weight_scale") || name.ends_with(".weight_scale_inv");
    });
}

/// What ComfyUI stores with any text encoder.
bool isComfyExtra(const std::string& name) {
    return name.ends_with(kEmbeddedTokenizer) || name.ends_with("logit_scale");
}

/// A pickle stores a tied tensor once, under several names.
std::set<std::string> secondNamesIn(const StoredWeights& weights) {
    std::set<std::string> names;
    for (const StoredWeights::File& file : weights.files()) {
        if (file.contents.cutOff) continue;
        std::set<std::pair<std::int64_t, std::int64_t>> ranges;
        for (const StoredTensor& tensor : file.contents.tensors) {
            if (!ranges.emplace(tensor.offset, tensor.length).second) names.insert(tensor.header.name);
        }
    }
    return names;
}

class Recogniser {
public:
    Recogniser(const WeightSet& set, std::span<const Family> families)
        : m_families(families),
          m_files(std::make_shared<const StoredWeights>(set)),
          m_stored(withScalesApplied(m_files)),
          m_names(m_stored->names()) {}

    std::vector<Part> parts(const fs::path& configFile) {
        std::vector<Reading> readings = allReadings(configFile);
        std::ranges::stable_sort(readings, {}, &Reading::misfits);

        std::vector<Reading> taken;
        std::set<std::string> claimed;
        for (Reading& reading : readings) {
            const auto isClaimed = [&](const std::string& name) { return claimed.contains(name); };
            const auto sameKey = [&](const Reading& other) { return other.part.key == reading.part.key; };
            if (std::ranges::any_of(reading.claimed, isClaimed) || std::ranges::any_of(taken, sameKey)) continue;
            claimed.insert(reading.claimed.begin(), reading.claimed.end());
            taken.push_back(std::move(reading));
        }
        if (taken.empty()) return {};
        // The rest of the file counts towards the part under whose prefix it lies, or else the first.
        const std::set<std::string> repeated = secondNamesIn(*m_files);
        for (const std::string& name : m_files->names()) {
            auto owner =
                std::ranges::find_if(taken, [&](const Reading& each) { return name.starts_with(each.prefix); });
            Part& part = (owner == taken.end() ? taken.front() : *owner).part;
            if (!repeated.contains(name)) part.parameters += c10::multiply_integers(m_files->header(name).shape);
            const bool isKnown = claimed.contains(name) || !m_stored->contains(name) || isComfyExtra(name);
            if (!isKnown) part.difference.unexpected.push_back(name);
        }
        std::vector<Part> found;
        found.reserve(taken.size());
        for (Reading& reading : taken) found.push_back(std::move(reading.part));
        return found;
    }

    [[nodiscard]] Message refusal() const {
        const fs::path& path = m_files->set().path();
        const Message reason = m_refusal.value_or(whatElseItIs(m_names, path));
        // Packed weights have other shapes, which is then the cause of any complaint about those.
        const bool isPacked = (reason.code == "model_unknown" || reason.category() == MessageCategory::Config ||
                               reason.category() == MessageCategory::Weights) &&
                              isQuantised(*m_stored);
        return m_files->shortfall().value_or(isPacked ? Message{"weights.quantised", {{"path", path.string()}}}
                                                      : reason);
    }

private:
    struct Config {
        fs::path file;
        Json values = Json::object();
    };

    /// For a family with config files of its own. One beside the weights wins over the one that is offered.
    [[nodiscard]] Config ownConfig(const Family& family, const fs::path& offered) const {
        std::error_code absent;
        for (const fs::path& folder : {m_files->set().path().parent_path(), offered.parent_path()}) {
            for (const std::string& name : family.configFiles) {
                const fs::path file = folder / name;
                if (!folder.empty() && fs::exists(file, absent)) return {file, family.readConfig(file)};
            }
        }
        return {};
    }

    std::vector<Reading> allReadings(const fs::path& configFile) {
        m_refusal.reset();
        m_refusalIsOfBackbone = false;
        const Config usual =
            configFile.extension() == ".json" ? Config{configFile, readJsonFile(configFile)} : Config{};
        std::vector<std::pair<const Family*, Config>> families;
        for (const Family& family : m_families) {
            try {
                families.emplace_back(&family, family.readConfig ? ownConfig(family, configFile) : usual);
            } catch (const InputError& error) {
                m_refusal = error.message();
            }
        }
        std::vector<Reading> readings;
        for (const std::string& prefix : prefixesOf(m_names)) {
            for (const auto& [family, config] : families) {
                for (const PartKind& kind : family->parts) {
                    for (const Renaming& layout : kind.layouts) read(prefix, *family, config, kind, layout, readings);
                }
            }
        }
        return readings;
    }

    void read(const std::string& prefix, const Family& family, const Config& config, const PartKind& kind,
              const Renaming& layout, std::vector<Reading>& readings) {
        const fs::path& path = m_files->set().path();
        const StoredShapes shapes(*m_stored, prefix, layout, path.string());
        std::optional<PartIdentity> identity;
        try {
            identity = kind.identify(shapes, config.values);
        } catch (const InputError& error) {
            // Another layout may yet fit.
            // A family that knows the file as its backbone says more than one that only suspects an encoder.
            const bool isOfBackbone = kind.role == PartRole::Backbone;
            if (!m_refusal || (isOfBackbone && !m_refusalIsOfBackbone)) m_refusal = error.message();
            m_refusalIsOfBackbone = m_refusalIsOfBackbone || isOfBackbone;
        }
        if (!identity) return;

        std::map<std::string, Shape> declared;
        for (const Unit& unit : identity->network) {
            for (const WeightSpec& weight : unit.weights) declared[weight.name] = weight.shape;
        }
        const auto weights = std::make_shared<const RenamedWeights>(m_stored, shapes, declared);
        Reading& reading = readings.emplace_back(
            Reading{.part = {.family = family.name,
                             .key = kind.key,
                             .role = kind.role,
                             .variant = identity->variant,
                             .layout = layout.layout(),
                             .path = path,
                             .config = identity->config,
                             .configFile = config.file,
                             .difference = {.missing = {weights->missing().begin(), weights->missing().end()}},
                             .complete = !m_files->shortfall(),
                             .miniature = identity->miniature,
                             .needsConfig = identity->needsConfig,
                             .files = m_files,
                             .weights = weights},
                    .prefix = prefix});
        for (const std::string& name : m_names) {
            const auto matches = [&](const std::string& pattern) {
                return name.starts_with(prefix) && ::fnmatch(pattern.c_str(), name.c_str() + prefix.size(), 0) == 0;
            };
            // What lies outside the prefix, such as the other half of a vision-language model, may be spare too.
            const auto matchesWhole = [&](const std::string& pattern) {
                return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
            };
            if (weights->uses(name) || std::ranges::any_of(identity->spare, matches) ||
                std::ranges::any_of(identity->spare, matchesWhole)) {
                reading.claimed.insert(name);
            }
        }
        reading.misfits = weights->missing().size() + m_names.size() - reading.claimed.size();
    }

    std::span<const Family> m_families;
    std::shared_ptr<const StoredWeights> m_files;
    std::shared_ptr<const TensorSource> m_stored;
    std::vector<std::string> m_names;
    std::optional<Message> m_refusal;
    bool m_refusalIsOfBackbone = false;
};

}  // namespace

std::vector<Part> recognise(const WeightSet& set, std::span<const Family> families, const fs::path& borrowedConfig) {
    Recogniser recogniser(set, families);
    const fs::path config = set.configFile();
    if (config.empty() && !borrowedConfig.empty()) {
        std::vector<Part> parts = recogniser.parts(borrowedConfig);
        if (parts.size() == 1 && parts[0].difference.count() == 0) return parts;
    }
    std::vector<Part> parts = recogniser.parts(config);
    if (parts.empty()) throw InputError(recogniser.refusal());
    return parts;
}

std::optional<Message> faultOf(const Part& part) {
    if (!part.complete) return part.files->shortfall();
    const auto& [missing, unexpected] = part.difference;
    Json arguments{{"path", part.path.string()}, {"what", describePart(part)}};
    if (part.difference.count() > 0 && isQuantised(part.weights->stored()))
        return Message{"weights.quantised", arguments};
    if (part.needsConfig) return Message{"model_needs_config", arguments};
    if (part.difference.count() == 0) return std::nullopt;
    arguments.update({{"missing", missing.size()},
                      {"unexpected", unexpected.size()},
                      {"example", missing.empty() ? unexpected.front() : missing.front()}});
    return Message{missing.empty() ? "weights_surplus" : "weights_mismatch", arguments};
}

Message describePart(const Part& part) {
    return {"part", {{"kind", Message{"part." + part.key}}, {"family", part.family}, {"variant", part.variant}}};
}

}  // namespace danlu
