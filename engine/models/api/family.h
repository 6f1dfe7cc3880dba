#pragma once

#include "job/trainable_part.h"
#include "models/api/model.h"
#include "models/api/model_files.h"
#include "models/specimens/specimen.h"
#include "weights/hub/hub_files.h"
#include "weights/renaming.h"

// What a family tells the catalogue. It never searches folders or opens files itself: it says how its networks look,
// and gets them found, checked and renamed. models/families/wan/files.cpp is an example.

namespace danlu {

/// What a set of weights turned out to be.
struct PartIdentity {
    /// For people, and for Need::variant: "2.1-T2V-1.3B", "umT5".
    std::string variant;
    /// In whatever form the family's own parser takes. It comes back from ModelFiles::config.
    Json config;
    /// Declares every tensor that must be there. Of a VAE, both halves.
    Network network;
    /// Stored tensors that may be there and are not read, as shell patterns without the file's prefix: "lm_head.*".
    std::vector<std::string> spare;
    /// Small enough to be only for learning the app and for tests.
    bool miniature = false;
    /// The shapes show what it is, but not all that is needed to run it, such as the heads of an unreleased size.
    bool needsConfig = false;
};

/// One of the networks that a family's models consist of.
struct PartKind {
    /// As under `model.components`: "transformer", "vae", "text_encoder".
    std::string key;
    PartRole role = PartRole::Other;
    /// Each is tried, and the one that leaves the fewest tensors missing or unexpected is taken.
    std::vector<Renaming> layouts;
    /// Empty unless the tensors are of this kind. `config` is the config.json that belongs to them, in the layout's own
    /// form, or {} if there is none, as with all single files: then the shapes must tell. Where the widths are those of
    /// a released size, take its number of layers too, so that a file that lacks some is reported as incomplete.
    /// Throws InputError for a variant that it knows but cannot run.
    std::function<std::optional<PartIdentity>(const StoredShapes& shapes, const Json& config)> identify;
    /// The component key of the tokenizer whose ids it reads, if it reads any: "tokenizer", "tokenizer_2".
    std::string tokenizer;
    /// Further places of that tokenizer, from any folder above the weights: "google/umt5-xxl", "comfy/sd1_tokenizer".
    /// The weights' own folder, and one that is named like the key, need no mention.
    std::vector<std::string> tokenizerFolders;
    /// For a backbone: where its makers keep it within the model's folder, as shell patterns: "*/transformers/*". The
    /// places that diffusers and transformers use need no mention.
    std::vector<fs::path> releasedAt;
    /// If false, it counts only at the top of the folder that is searched.
    bool maySitInSubfolder = true;
};

/// What a file's name, or else its folder's, says about which of two experts it is for. A name proves nothing, but it
/// can contradict.
struct ExpertName {
    /// As Expert::name.
    std::string expert;
    /// False where the word could mean something else, as in "high_heels".
    bool isPlain = false;
    /// The same path, named for the other expert. It need not exist.
    fs::path twin;
};

/// For a family whose models may have two backbones of the same shapes.
struct ExpertRules {
    /// The component key of the second.
    std::string secondKey;
    /// Only a backbone in a folder of one of these names is taken for the second without being asked for.
    std::vector<std::string> secondFolders;
    /// For a backbone's file or an adapter's. Empty if its name says nothing.
    std::function<std::optional<ExpertName>(const fs::path& file)> nameOfFile;
    /// The Expert::name that a component serves as; empty if it is none.
    std::function<std::string(const ModelFiles& files, const std::string& key)> servedBy;
    /// What to add when the user has to choose among these variants for a backbone's file.
    std::function<std::optional<Message>(const fs::path& file, std::span<const std::string> variants)> variantHint;
};

/// A component that a model needs besides its first transformer.
struct Need {
    /// A PartKind's key or tokenizer, or ExpertRules::secondKey.
    std::string key;
    /// The PartIdentity::variant that it must have; empty for any.
    std::string variant;
    /// Where releases keep it, from the model's folder or a repository's. Of several networks that fit, one of such a
    /// name is taken. A tokenizer that has these is looked for nowhere else.
    std::vector<fs::path> files;
    /// The code of a message that says how to obtain a tokenizer, if the usual one would not do.
    std::string advice;
    /// For a network that has a relative of the same shapes. A part that was found by searching and of which this
    /// holds is asked about, and not taken.
    std::function<bool(const Part& part)> isDoubtful;
};

/// For Need::isDoubtful: a part without a config is doubted unless its file's name has one of these lower-case words.
std::function<bool(const Part& part)> unlessNamedLike(std::vector<std::string> words);

struct Variant {
    /// The value of `model.variant`.
    std::string name;
    std::vector<Need> needs;
    /// Taken without asking, although the files could be another variant too.
    bool assumed = false;
    /// Of files with two experts, it takes the second as its only transformer.
    bool takesSecond = false;
    /// The code of a message that says how to choose, where the user is asked. The first variant's is shown.
    std::string advice;
};

/// A smaller download of a release, as single files that others have repackaged.
struct Edition {
    /// The type of its weights: "fp16", "bf16", "fp8", "int8".
    std::string name;
    HubFiles files;
    /// By component key, from the repository's top. The other components are found around them.
    std::map<std::string, fs::path> backbones;
    /// Small files that its repository lacks, from one of the release's own.
    std::vector<HubFiles> further;
};

/// A released model, which can be planned for and downloaded by name.
struct Release {
    /// Its repository, as `model.path`. The same name with or without "-Diffusers" finds it too.
    std::string name;
    /// A Variant's name.
    std::string variant;
    /// For people, the same in every language: "Wan 2.1 T2V 1.3B".
    std::string title;
    /// Its own repository first, then those that hold further components.
    std::vector<HubFiles> files;
    std::string licence;
    std::string licenceAddress;
    /// The code of a message about terms that may surprise; empty if there are none.
    std::string licenceNote;
    /// The wizard recommends, of a medium's releases that fit and end overnight, the one for which this is highest. At
    /// 0 it never does. The message "about.NAME" says what the release is good for.
    int preference = 0;
    /// The most exact first.
    std::vector<Edition> editions;
};

struct Family {
    /// As `inspect` prints it: "wan".
    std::string name;
    std::vector<PartKind> parts;
    /// The choices of `train.part`, with the default first; empty if there is nothing to choose. The chosen one comes
    /// as ModelFiles::trainedPart, and Model::defaults gives it back as `train.part`, so that the job records it.
    std::vector<TrainablePart> trainableParts;
    std::optional<ExpertRules> experts;
    /// Subfolders beside its backbone whose networks belong to the model, and are no models of their own.
    std::vector<std::string> privateFolders;
    /// For a family without config.json: the names of the file that describes all networks beside it, the preferred
    /// one first, and what makes a PartKind's `config` of that file.
    std::vector<std::string> configFiles;
    std::function<Json(const fs::path& file)> readConfig;
    std::vector<Release> releases;
    /// The variants that these files could be. They hold only "transformer" so far, and a second expert if there is
    /// one. With several and none assumed, the user is asked for `model.variant`. May throw InputError.
    std::function<std::vector<Variant>(const ModelFiles& files)> variants;
    /// The files are complete and hold exactly the declared tensors. Throws InputError if the parts do not fit
    /// together.
    std::function<std::unique_ptr<Model>(const ModelFiles& files)> open;
    /// Without weights or tokenizers, for planning. The source may choose a variant, or the part to train.
    std::function<std::unique_ptr<Model>(const Release& release, const ModelSource& source)> outline;
    /// Its networks at a small size, which `selftest --full` and the conformance tests run.
    std::function<Specimens(const SpecimenScale& scale)> specimens;

    /// The kind of network that serves as this component; null for a tokenizer, or a key that the family does not have.
    [[nodiscard]] const PartKind* kindServing(const std::string& key) const;
    /// The kind of network that reads the ids of this tokenizer; null if the key names no tokenizer.
    [[nodiscard]] const PartKind* readerOf(const std::string& tokenizer) const;
    /// The keys of all its networks and tokenizers.
    [[nodiscard]] std::vector<std::string> componentKeys() const;
    /// Throws InputError, with the nearest of those keys, if the source names a component by a key that looks misspelt.
    void requireKnownComponents(const ModelSource& source) const;
    /// The part that the source chooses, or else the first. Empty if the family has none. Throws InputError.
    [[nodiscard]] std::optional<TrainablePart> partToTrain(const ModelSource& source) const;
};

}  // namespace danlu
