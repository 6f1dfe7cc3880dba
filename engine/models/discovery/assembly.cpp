#include "models/discovery/assembly.h"

#include <algorithm>

#include "base/error.h"
#include "job/job_folder.h"
#include "models/discovery/recognition.h"
#include "models/discovery/tokenizer_search.h"
#include "weights/hub/hub_cache.h"
#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

/// The deepest that a release keeps a network below the folder that users name.
constexpr int kDeepest = 3;

/// The folders in which ComfyUI keeps networks of this role, besides one that is named like the component.
std::vector<std::string> comfyFoldersFor(PartRole role) {
    if (role == PartRole::TextEncoder) return {"text_encoders", "clip"};
    if (role == PartRole::ImageEncoder) return {"clip_vision"};
    if (role == PartRole::Vae) return {kVae};
    return {};
}

/// A job whose folder lies within the searched one has checkpoints and exports, which are no parts of the model.
bool belongsToJob(const fs::path& file, const fs::path& searched) {
    fs::path folder = searched;
    for (const fs::path& name : file.parent_path().lexically_relative(searched)) {
        if (name == "." || name == "..") continue;
        folder /= name;
        if (JobFolder(folder).hasRun()) return true;
    }
    return false;
}

/// What a folder or file holds.
struct Place {
    std::span<const Family> families;
    std::vector<Part> parts;
    /// Why other weights there were not recognised, by their path.
    std::map<fs::path, Message> refusals;
    bool complete = true;
    /// Some weights were taken for a model that only counts at the top, and may be another family's encoder.
    bool hasUnplaced = false;

    static Place at(const fs::path& path, int depth, std::span<const Family> families, const fs::path& config = {}) {
        Place place{families};
        std::error_code absent;
        for (const WeightSet& set :
             fs::is_directory(path, absent) ? weightSetsIn(path, depth) : std::vector{weightSetAt(path)}) {
            if (belongsToJob(set.path(), path)) continue;
            try {
                std::ranges::move(recognise(set, families, config), std::back_inserter(place.parts));
            } catch (const InputError& error) {
                const std::string& code = error.message().code;
                place.complete = place.complete && code != "weights.cut_off" && code != "weights.shard_missing";
                place.refusals.emplace(set.path(), error.message());
            }
        }
        place.hasUnplaced = 0 < std::erase_if(place.parts, [&](const Part& part) {
                                const bool isAtTop =
                                    part.path == path || fs::equivalent(part.path.parent_path(), path, absent);
                                return !isAtTop && !place.familyOf(part).kindServing(part.key)->maySitInSubfolder;
                            });
        return place;
    }

    [[nodiscard]] const Family& familyOf(const Part& part) const {
        return *std::ranges::find(families, part.family, &Family::name);
    }

    /// Only folders that the makers or diffusers have named tell the experts apart; a single file's name proves
    /// nothing.
    [[nodiscard]] bool isSecondExpert(const Part& part) const {
        const std::optional<ExpertRules>& rules = familyOf(part).experts;
        return rules && part.role == PartRole::Backbone &&
               std::ranges::count(rules->secondFolders, part.path.parent_path().filename().string()) > 0;
    }

    /// The best first. Copies of one model differ in their names alone, and then only the usual one is kept.
    [[nodiscard]] std::vector<Part> candidates(const Need& need) const {
        std::vector<Part> fitting;
        std::ranges::copy_if(parts, std::back_inserter(fitting), [&](const Part& part) {
            const PartKind* kind = familyOf(part).kindServing(need.key);
            return kind != nullptr && kind->key == part.key && (part.key == need.key || isSecondExpert(part)) &&
                   (need.variant.empty() || part.variant == need.variant);
        });
        if (fitting.empty()) return fitting;
        const PartRole role = fitting.front().role;
        const auto keepBest = [&](const auto& rank) {
            const auto best = rank(std::ranges::min(fitting, {}, rank));
            std::erase_if(fitting, [&](const Part& part) { return rank(part) != best; });
        };
        keepBest([&](const Part& part) { return isSecondExpert(part); });
        keepBest([&](const Part& part) { return part.path.parent_path().filename() != need.key; });
        keepBest([&](const Part& part) { return std::ranges::count(need.files, part.path.filename()) == 0; });
        // The makers' code loads llm.pt, though CosyVoice 3 comes with llm.rl.pt beside it.
        keepBest([&](const Part& part) {
            return std::ranges::count(familyOf(part).kindServing(need.key)->releasedAt, part.path.filename()) == 0;
        });
        if (role != PartRole::Backbone) keepBest([](const Part& part) { return faultOf(part).has_value(); });
        // Of a part that has a usual name, a file that is named like it goes before a near relative.
        if (need.isDoubtful && !need.files.empty()) keepBest(need.isDoubtful);
        keepBest([](const Part& part) { return part.files->set().nameRank(); });
        // A text encoder comes in several precisions, and the largest file is the most exact. A VAE of the same shapes
        // may be another model's, as Qwen-Image's is.
        if (role != PartRole::Vae && role != PartRole::Backbone) {
            keepBest([](const Part& part) { return std::pair(-part.files->bytes(), part.path); });
        }
        return fitting;
    }

    /// Why the weights that were meant to be this component are of no use, as far as their path tells.
    [[nodiscard]] std::optional<Message> refusalFor(const std::string& key) const {
        for (const auto& [path, refusal] : refusals) {
            if (path.parent_path().filename() == key) return refusal;
        }
        for (const auto& [path, refusal] : refusals) {
            // Not the optimizer states and the like that trainers leave beside the weights.
            const bool mayBeIt =
                refusal.category() == MessageCategory::Weights && refusal.code != "weights.pickle_refused";
            if (mayBeIt || refusal.category() == MessageCategory::Config) return refusal;
        }
        return std::nullopt;
    }
};

class Assembler {
public:
    Assembler(ModelSource source, std::span<const Family> families, std::string likelyVariant)
        : m_source(std::move(source)),
          m_families(families),
          m_likelyVariant(std::move(likelyVariant)),
          m_own(Place::at(m_source.path, kDeepest, families)) {
        m_result.files.root = m_source.path;
        m_result.files.checksExpertNames = m_source.checksExpertNames;
        m_result.complete = m_own.complete;
    }

    Assembly run() {
        if (!addNetwork({kTransformer})) {
            takeLooseParts();
            return m_result;
        }
        ModelFiles& files = m_result.files;
        setFamily(files.parts.at(kTransformer).family);
        m_result.family->requireKnownComponents(m_source);
        if (const auto part = m_result.family->partToTrain(m_source)) files.trainedPart = part->name;
        // From here on, only this family's view of a file counts.
        if (m_own.hasUnplaced ||
            std::ranges::any_of(m_own.parts, [&](const Part& part) { return part.family != files.family; })) {
            m_own = Place::at(m_source.path, kDeepest, searched());
        }
        if (const std::string second = secondKey(); !second.empty()) {
            const bool hasSecond =
                !m_own.isSecondExpert(files.parts.at(kTransformer)) && !m_own.candidates({second}).empty();
            if (hasSecond || m_source.components.contains(second)) addNetwork({second});
        }
        if (const std::optional<Variant> variant = chooseVariant()) complete(*variant);
        return m_result;
    }

private:
    [[nodiscard]] std::span<const Family> searched() const {
        return m_result.family != nullptr ? std::span(m_result.family, 1) : m_families;
    }

    /// Until the family is known, only the first backbone is asked for.
    [[nodiscard]] std::string kindKeyOf(const std::string& key) const {
        return m_result.family != nullptr ? m_result.family->kindServing(key)->key : key;
    }

    /// Empty if the family has no experts.
    [[nodiscard]] std::string secondKey() const {
        return m_result.family->experts ? m_result.family->experts->secondKey : "";
    }

    void setFamily(const std::string& name) {
        m_result.files.family = name;
        m_result.family = &*std::ranges::find(m_families, name, &Family::name);
    }

    void report(Message problem) {
        if (!m_result.problem) m_result.problem = std::move(problem);
    }

    /// For a folder or file without one clear transformer, so that `inspect` can still say what it holds.
    void takeLooseParts() {
        if (m_own.parts.empty()) {
            if (m_own.refusals.empty()) throw InputError("model_unknown", {{"path", m_source.path.string()}});
            throw InputError(m_own.refusalFor(kTransformer).value_or(m_own.refusals.begin()->second));
        }
        const Part& first = m_own.parts.front();
        setFamily(first.family);
        // Beside other parts, or a damaged file, an encoder's variant would be taken for the model's.
        const bool isAlone = m_own.parts.size() == 1 && m_own.refusals.empty();
        if (isAlone || first.key == kTransformer) m_result.files.variant = first.variant;
        for (const Part& part : m_own.parts) m_result.files.parts.emplace(part.key, part);
        if (isAlone) {
            m_result.problem = {"model_is_component",
                                {{"path", m_source.path.string()}, {"what", describePart(first)}}};
        }
    }

    /// The family's advice, or what the name of a lone expert's file suggests.
    [[nodiscard]] Json variantHint(const Variant& first) const {
        if (!first.advice.empty()) return Message{first.advice};
        const std::optional<ExpertRules>& rules = m_result.family->experts;
        const std::optional<Message> hint =
            rules ? rules->variantHint(m_result.files.path(kTransformer), m_result.variants) : std::nullopt;
        return hint ? Json(*hint) : Json("");
    }

    std::optional<Variant> chooseVariant() {
        ModelFiles& files = m_result.files;
        files.variant = files.parts.at(kTransformer).variant;
        std::vector<Variant> variants = m_result.family->variants(files);
        for (const Variant& variant : variants) m_result.variants.push_back(variant.name);
        const auto named = [&](const std::string& name) { return std::ranges::find(variants, name, &Variant::name); };
        const Json arguments{{"path", files.path(kTransformer).string()},
                             {"choices", m_result.variants},
                             {"hint", variantHint(variants.front())}};

        auto chosen = variants.size() == 1 ? variants.begin() : std::ranges::find_if(variants, &Variant::assumed);
        if (named(m_likelyVariant) != variants.end()) chosen = named(m_likelyVariant);
        if (!m_source.variant.empty()) chosen = named(m_source.variant);
        if (chosen != variants.end()) return *chosen;
        report({m_source.variant.empty() ? "model_variant_needed" : "model_variant_wrong", arguments});
        return std::nullopt;
    }

    void complete(const Variant& variant) {
        ModelFiles& files = m_result.files;
        files.variant = variant.name;
        const auto isNeeded = [&](const std::string& key) {
            return key == kTransformer || std::ranges::count(variant.needs, key, &Need::key) > 0;
        };
        // A job that names one transformer for this variant means that one.
        const bool takesSecond =
            variant.takesSecond && files.has(secondKey()) &&
            (m_source.components.contains(secondKey()) || !m_source.components.contains(kTransformer));
        if (takesSecond) {
            for (std::map<std::string, Part>* parts : {&files.parts, &files.replaced}) {
                parts->erase(kTransformer);
                if (auto second = parts->extract(secondKey())) parts->emplace(kTransformer, std::move(second.mapped()));
            }
        }
        for (const auto& [key, path] : m_source.components) {
            if (!isNeeded(key) && !(takesSecond && key == secondKey()))
                report({"model_part_unused", {{"part", key}, {"variant", variant.name}}});
        }
        std::erase_if(files.parts, [&](const auto& part) { return !isNeeded(part.first); });
        for (const Need& need : variant.needs) {
            if (m_result.family->readerOf(need.key) == nullptr && !files.has(need.key)) addNetwork(need);
        }
        for (const Need& need : variant.needs) {
            if (m_result.family->readerOf(need.key) != nullptr) addTokenizer(need);
        }
    }

    /// Where components lie that are not in the model's own folder, the nearest first.
    [[nodiscard]] std::vector<std::pair<fs::path, int>> surroundings(const std::string& key) const {
        std::vector<std::pair<fs::path, int>> places;
        const PartRole role = m_result.family != nullptr ? m_result.family->kindServing(key)->role : PartRole::Backbone;
        if (role == PartRole::Backbone) return places;
        const bool isFile = !fs::is_directory(m_source.path);
        fs::path above = m_source.path.parent_path();
        if (isFile) places.emplace_back(above, 0);
        for (int level = 0; level < (isFile ? kDeepest : 1); ++level, above = above.parent_path()) {
            places.emplace_back(above / key, 2);
            for (const std::string& name : comfyFoldersFor(role)) {
                if (name != key) places.emplace_back(above / name, 2);
            }
        }
        for (const fs::path& snapshot : cachedRepositories()) places.emplace_back(snapshot, kDeepest);
        std::error_code absent;
        std::erase_if(places, [&](const auto& place) { return !fs::is_directory(place.first, absent); });
        return places;
    }

    /// Of this family's releases, this variant's first. A miniature shares nothing with them.
    [[nodiscard]] std::vector<fs::path> cachedRepositories() const {
        if (m_result.files.parts.at(kTransformer).miniature) return {};
        std::vector<Release> releases = m_result.family->releases;
        std::ranges::stable_partition(releases,
                                      [&](const Release& each) { return each.variant == m_result.files.variant; });
        std::vector<fs::path> folders;
        for (const Release& release : releases) {
            for (const HubFiles& files : release.files) {
                std::ranges::move(findInHubCache(files.repository, files.modelScopeRepository),
                                  std::back_inserter(folders));
            }
        }
        return folders;
    }

    [[nodiscard]] std::vector<Part> namedCandidates(const Need& need, const fs::path& path,
                                                    const fs::path& config) const {
        std::error_code absent;
        if (!fs::exists(path, absent))
            throw InputError("model_part_absent", {{"path", path.string()}, {"part", need.key}});
        const Place place = Place::at(path, kDeepest, searched(), config);
        std::vector<Part> found = place.candidates(need);
        if (found.empty()) found = place.candidates({kindKeyOf(need.key), need.variant});
        if (!found.empty()) return found;

        const Place other = Place::at(path, kDeepest, m_families);
        // A text model that is the wrong encoder: this family's reason says more.
        const bool hasReason =
            !place.refusals.empty() && place.refusals.begin()->second.category() != MessageCategory::Model;
        if (other.parts.empty() || hasReason) {
            if (place.refusals.empty()) throw InputError("weights.none", {{"path", path.string()}});
            throw InputError(place.refusals.begin()->second);
        }
        throw InputError("model_part_wrong", {{"path", path.string()},
                                              {"part", need.key},
                                              {"what", describePart(other.parts.front())},
                                              {"wanted", wanted(need)}});
    }

    static Message wanted(const Need& need) {
        const Message kind{"part." + need.key};
        return need.variant.empty() ? kind : Message{"part.variant", {{"kind", kind}, {"variant", need.variant}}};
    }

    bool addNetwork(const Need& need) {
        std::vector<Part> found = m_own.candidates(need);
        if (const auto named = m_source.components.find(need.key); named != m_source.components.end()) {
            const std::optional<Part> own = found.empty() ? std::nullopt : std::optional(found.front());
            const fs::path usualConfig = m_source.path / need.key / "config.json";
            std::error_code absent;
            found = namedCandidates(need, named->second,
                                    own                               ? own->configFile
                                    : fs::exists(usualConfig, absent) ? usualConfig
                                                                      : fs::path());
            if (own) m_result.files.replaced.emplace(need.key, *own);
        } else if (found.empty()) {
            for (const auto& [folder, depth] : surroundings(need.key)) {
                found = Place::at(folder, depth, searched()).candidates(need);
                if (!found.empty()) break;
            }
        }
        const bool isDoubtful = found.size() == 1 && !m_source.components.contains(need.key) && need.isDoubtful &&
                                !faultOf(found[0]) && need.isDoubtful(found[0]);
        if (isDoubtful) {
            m_result.needs[need.key].push_back(found[0].path);
            report({"model_part_doubtful",
                    {{"path", found[0].path.string()},
                     {"part", need.key},
                     {"wanted", wanted({need.key, found[0].variant})}}});
            return false;
        }
        if (found.size() == 1) {
            if (const std::optional<Message> fault = faultOf(found[0])) report(*fault);
            m_result.files.parts.emplace(need.key, found[0]);
            return true;
        }
        std::vector<fs::path>& choices = m_result.needs[need.key];
        for (const Part& part : found) choices.push_back(part.path);
        const Json arguments{
            {"path", m_source.path.string()}, {"part", need.key}, {"wanted", wanted(need)}, {"choices", choices}};
        report(found.empty() ? m_own.refusalFor(need.key).value_or(Message{"model_part_missing", arguments})
                             : Message{"model_part_ambiguous", arguments});
        return false;
    }

    /// ComfyUI's umT5 holds its tokenizer and Kijai's does not, so a copy that was passed over may have it.
    [[nodiscard]] fs::path tokenizerInOtherEncoder(const std::string& key) const {
        const auto chosen = m_result.files.parts.find(m_result.family->readerOf(key)->key);
        if (chosen == m_result.files.parts.end() || chosen->second.role != PartRole::TextEncoder) return {};
        std::vector<std::pair<fs::path, int>> places = surroundings(chosen->first);
        places.insert(places.begin(), {chosen->second.path.parent_path(), 0});
        for (const auto& [folder, depth] : places) {
            for (const Part& part : Place::at(folder, depth, searched()).parts) {
                const bool isSame = part.key == chosen->second.key && part.variant == chosen->second.variant;
                if (isSame && part.complete && !part.embeddedTokenizer().empty()) return part.path;
            }
        }
        return {};
    }

    void addTokenizer(const Need& need) {
        const std::string& key = need.key;
        const auto named = m_source.components.find(key);
        fs::path found = named != m_source.components.end()
                             ? named->second
                             : findTokenizer(need, m_result.files, *m_result.family, cachedRepositories());
        if (found.empty()) found = tokenizerInOtherEncoder(key);
        if (!found.empty()) {
            m_result.files.tokenizers.emplace(key, found);
            return;
        }
        m_result.needs.try_emplace(key);
        report({need.advice.empty() ? "model_part_missing" : need.advice,
                {{"path", m_source.path.string()}, {"part", key}, {"wanted", wanted({key})}}});
    }

    ModelSource m_source;
    std::span<const Family> m_families;
    std::string m_likelyVariant;
    Place m_own;
    Assembly m_result;
};

}  // namespace

Assembly assemble(const ModelSource& source, std::span<const Family> families, const std::string& likelyVariant) {
    std::error_code absent;
    if (!fs::exists(source.path, absent)) throw InputError("model_missing", {{"path", source.path.string()}});
    return Assembler(source, families, likelyVariant).run();
}

}  // namespace danlu
