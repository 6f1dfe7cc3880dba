#pragma once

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
    /// "transformer" (which serves "transformer_2" too), "vae", "text_encoder", "text_encoder_2" or "image_encoder".
    std::string key;
    /// Each is tried, and the one that leaves the fewest tensors missing or unexpected is taken.
    std::vector<Renaming> layouts;
    /// Empty unless the tensors are of this kind. `config` is the config.json that belongs to them, in the layout's own
    /// form, or {} if there is none, as with all single files: then the shapes must tell. Where the widths are those of
    /// a released size, take its number of layers too, so that a file that lacks some is reported as incomplete.
    /// Throws InputError for a variant that it knows but cannot run.
    std::function<std::optional<PartIdentity>(const StoredShapes& shapes, const Json& config)> identify;
    /// For a text encoder: further places of its tokenizer, from any folder above its weights: "google/umt5-xxl",
    /// "comfy/sd1_tokenizer". Its own folder, and "tokenizer" or "tokenizer_2", need no mention.
    std::vector<std::string> tokenizerFolders;
};

/// A component that a model needs besides its first transformer.
struct Need {
    /// A PartKind's key, "transformer_2", "tokenizer" or "tokenizer_2".
    std::string key;
    /// The PartIdentity::variant that it must have; empty for any.
    std::string variant;
    /// Where releases keep it, from the model's folder or a repository's. Of several networks that fit, one of such a
    /// name is taken. A tokenizer that has these is looked for nowhere else.
    std::vector<fs::path> files;
    /// The code of a message that says how to obtain a tokenizer, if the usual one would not do.
    std::string advice;
};

struct Variant {
    /// The value of `model.variant`.
    std::string name;
    std::vector<Need> needs;
    /// Taken without asking, although the files could be another variant too.
    bool assumed = false;
    /// Of files with two experts, it takes the second as its only transformer.
    bool takesSecond = false;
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
};

struct Family {
    /// As `inspect` prints it: "wan".
    std::string name;
    std::vector<PartKind> parts;
    /// For a family without config.json: the names of the file that describes all networks beside it, the preferred
    /// one first, and what makes a PartKind's `config` of that file.
    std::vector<std::string> configFiles;
    std::function<Json(const fs::path& file)> readConfig;
    std::vector<Release> releases;
    /// The variants that these files could be. They hold only "transformer" so far, and "transformer_2" if there is
    /// one. With several and none assumed, the user is asked for `model.variant`. May throw InputError.
    std::function<std::vector<Variant>(const ModelFiles& files)> variants;
    /// The files are complete and hold exactly the declared tensors. Throws InputError if the parts do not fit
    /// together.
    std::function<std::unique_ptr<Model>(const ModelFiles& files)> open;
    /// In the place of `outline`, where ModelSource::part chooses the network to train.
    std::function<std::unique_ptr<Model>(const Release& release, const std::string& part)> outlinePart;
    /// Without weights or tokenizers, for planning.
    std::function<std::unique_ptr<Model>(const Release& release)> outline;
    /// Other families' folders hold such models too, so only one at the top of a folder is taken for the model.
    bool isOftenAComponent = false;
    /// Its networks at a small size, which `selftest --full` and the conformance tests run.
    std::function<Specimens(const SpecimenScale& scale)> specimens;
};

}  // namespace danlu
