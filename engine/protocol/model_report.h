#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "dataset/usage.h"
#include "protocol/part_report.h"
#include "protocol/wire.h"

namespace danlu {

/// A network's weights that were found on disk.
struct ComponentReport {
    fs::path path;
    std::string family;
    /// Its key among `model.components`, such as "vae".
    std::string component;
    std::string variant;
    std::string layout;
    /// The type of most of its elements, such as "bf16".
    std::string type;
    std::string title;
    std::int64_t bytes = 0;
    std::int64_t parameters = 0;
    Message what;
    /// What to give as `model.path`, if a job can start from it.
    std::optional<fs::path> model;
    /// Which of a model's experts it serves as.
    std::optional<std::string> role;
    /// The release in whose download it lies.
    std::optional<std::string> release;
    std::optional<Message> problem;
};

/// What `danlu-cli inspect --json` prints.
struct ModelReport {
    std::string family;
    std::string variant;
    std::int64_t parameters = 0;
    /// Names of tensors.
    std::vector<std::string> missing;
    std::vector<std::string> unexpected;
    /// Whether every file is whole.
    bool complete = false;
    /// Whether every component is there.
    bool pipeline = true;
    bool miniature = false;
    /// Both are by key, and share the object "components".
    std::map<std::string, ComponentReport> components;
    std::map<std::string, fs::path> tokenizers;
    /// Those that the files could be.
    std::vector<std::string> variants;
    /// The choices of `train.part`, with the default first.
    std::vector<TrainablePart> trainableParts;
    /// The components that have to be named, each with the files that would do.
    std::map<std::string, std::vector<fs::path>> needs;
    /// A model that could be opened has these two. The defaults are by dotted key.
    std::optional<Json> defaults;
    std::optional<ModelInput> geometry;
    std::optional<Message> problem;
};

/// A smaller download of a release.
struct EditionInfo {
    /// As `download --edition` takes it: "fp16", "fp8".
    std::string name;
    std::int64_t bytes = 0;
    /// What earlier downloads have brought of those.
    std::int64_t fetchedBytes = 0;

    bool operator==(const EditionInfo&) const = default;
};

/// A model of the catalogue, which can be downloaded by its name.
struct ReleaseInfo {
    std::string name;
    std::string title;
    std::string family;
    std::string variant;
    std::optional<Medium> medium;
    std::int64_t bytes = 0;
    /// As in EditionInfo, for the makers' files.
    std::int64_t fetchedBytes = 0;
    std::string licence;
    std::string licenceAddress;
    std::optional<Message> licenceNote;
    bool downloaded = false;
    /// As in ModelReport.
    std::vector<TrainablePart> trainableParts;
    /// What it is good for, in a line.
    std::optional<Message> about;
    /// Of the releases that suit a job, the one for which this is highest is recommended. At 0 it never is.
    int preference = 0;
    std::vector<EditionInfo> editions;
    /// For a model with experts, the values of `model.variant`: all of them together, and then each alone.
    std::vector<std::string> variants;
    /// The release that `preview.turbo` may name; empty if there is none.
    std::string turboTwin;

    bool operator==(const ReleaseInfo&) const = default;
};

/// What `danlu-cli models --json` prints.
struct ModelListing {
    std::vector<ReleaseInfo> releases;
    std::vector<ComponentReport> found;
    /// Where downloads go.
    fs::path cache;
};

/// The first line of `danlu-cli count-tokens`. It then answers each list of captions with their TokenCounts.
struct TokenizerReport {
    ModelInput geometry;
    Json defaults = Json::object();
    /// Absent if the model has no tokenizer yet.
    std::optional<int> limit;
};

struct TokenCounts {
    std::vector<int> tokens;
};

void mapFields(Wire& wire, ComponentReport& report);
void mapFields(Wire& wire, ModelReport& report);
void mapFields(Wire& wire, EditionInfo& edition);
void mapFields(Wire& wire, ReleaseInfo& release);
void mapFields(Wire& wire, ModelListing& listing);
void mapFields(Wire& wire, TokenizerReport& report);
void mapFields(Wire& wire, TokenCounts& counts);

}  // namespace danlu
