#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "protocol/wire.h"

namespace danlu {

struct PictureFacts {
    int width = 0;
    int height = 0;
    int frames = 1;
    std::optional<double> fps;
};

struct SoundFacts {
    double seconds = 0;
    std::optional<int> rate;
};

/// A file that a model made, and the tracks that it holds. `danlu-cli sample --json` prints one.
struct GeneratedFile {
    fs::path path;
    std::optional<PictureFacts> picture;
    std::optional<SoundFacts> sound;
    std::optional<std::string> text;
};

/// What `danlu-cli export --json` prints.
struct ExportReport {
    fs::path path;
    /// The checkpoints that it was made from.
    std::vector<int> steps;
};

/// Options of another trainer that an import did not carry over.
struct OmittedOptions {
    std::vector<std::string> names;
    Message reason;

    [[nodiscard]] Message asNote() const { return {"import.omitted", {{"names", names}, {"reason", reason}}}; }
};

/// What `danlu-cli import --json` prints.
struct ImportReport {
    std::string format;
    /// By dotted key.
    Json job = Json::object();
    std::vector<Message> notes;
    /// The keys that every job needs and the setup does not give.
    std::vector<std::string> missing;
    std::vector<OmittedOptions> omitted;
    /// The job file, if one was written.
    std::optional<fs::path> path;
};

void mapFields(Wire& wire, PictureFacts& picture);
void mapFields(Wire& wire, SoundFacts& sound);
void mapFields(Wire& wire, GeneratedFile& file);
void mapFields(Wire& wire, ExportReport& report);
void mapFields(Wire& wire, OmittedOptions& omitted);
void mapFields(Wire& wire, ImportReport& report);

}  // namespace danlu
