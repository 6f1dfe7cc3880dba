#pragma once

#include "base/files.h"
#include "tokenizers/tokenizer.h"
#include "weights/tensor_source.h"

namespace danlu {

class RenamedWeights;
class StoredWeights;

// The keys that diffusers gives to components. A family may have others. Its first backbone is always kTransformer.
inline constexpr const char* kTransformer = "transformer";
inline constexpr const char* kTextEncoder = "text_encoder";
inline constexpr const char* kTextEncoder2 = "text_encoder_2";
inline constexpr const char* kTokenizer = "tokenizer";
inline constexpr const char* kTokenizer2 = "tokenizer_2";
inline constexpr const char* kVae = "vae";
inline constexpr const char* kImageEncoder = "image_encoder";

inline constexpr const char* kEmbeddedTokenizer = "spiece_model";

/// What a network is for, which decides where it is looked for and which of several copies is taken.
enum class PartRole : std::uint8_t {
    /// The network that makes a model what it is. It is never taken from outside the model's own folder.
    Backbone,
    TextEncoder,
    ImageEncoder,
    Vae,
    Other,
};

/// A network that was recognised in a file, or in a set of shards.
struct Part {
    std::string family;
    /// The PartKind's.
    std::string key;
    PartRole role = PartRole::Other;
    std::string variant;
    std::string layout;
    /// The file, or the first shard.
    fs::path path;
    Json config;
    /// Empty if the shapes told all.
    fs::path configFile;
    /// The elements of its stored tensors.
    std::int64_t parameters = 0;
    /// In stored names.
    WeightDifference difference;
    /// False if a file is cut off or a shard is absent.
    bool complete = true;
    bool miniature = false;
    bool needsConfig = false;
    std::shared_ptr<const StoredWeights> files;
    std::shared_ptr<const RenamedWeights> weights;

    /// The name of the tensor that holds a SentencePiece model, as in ComfyUI's umT5; empty if there is none.
    [[nodiscard]] std::string embeddedTokenizer() const;
};

/// The components of one model, wherever and in whichever layout each was found.
struct ModelFiles {
    std::string family;
    std::string variant;
    /// The folder or file that `model.path` names.
    fs::path root;
    /// By component key.
    std::map<std::string, Part> parts;
    /// By component key: a folder, a file, or the text encoder's weights if they hold the tokenizer.
    std::map<std::string, fs::path> tokenizers;
    /// The root's own parts for which the job names others.
    std::map<std::string, Part> replaced;
    /// ModelSource::part.
    std::string trainedPart;
    /// ModelSource::checksExpertNames.
    bool checksExpertNames = true;

    [[nodiscard]] bool has(const std::string& key) const { return parts.contains(key) || tokenizers.contains(key); }
    [[nodiscard]] const fs::path& path(const std::string& key) const;
    /// PartIdentity::config.
    [[nodiscard]] const Json& config(const std::string& key) const { return parts.at(key).config; }
    /// In an outline there is no such part, and the release's config stands in.
    [[nodiscard]] Json configOr(const std::string& key, const Json& released) const {
        return parts.contains(key) ? config(key) : released;
    }
    /// Under the network's own names, with fp8 scales applied.
    [[nodiscard]] std::shared_ptr<const TensorSource> weights(const std::string& key) const;
    /// Null if there is no such part, as in an outline.
    [[nodiscard]] std::shared_ptr<const TensorSource> weightsIfAny(const std::string& key) const;
    /// Throws InputError, blaming this component, unless it `fits` the others.
    void requireFit(bool fits, const std::string& key) const;
    /// Throws InputError.
    [[nodiscard]] std::unique_ptr<Tokenizer> tokenizer(const std::string& key) const;
    /// Where the config of the model's own transformer lies.
    [[nodiscard]] fs::path configFolder() const;
    /// A file in the model's folder, such as "model_index.json"; {} if there is none.
    [[nodiscard]] Json json(const fs::path& relative) const;
};

}  // namespace danlu
