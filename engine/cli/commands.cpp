#include "cli/commands.h"

#include "base/error.h"
#include "job/safekeeping.h"
#include "job/settings.h"
#include "protocol/results.h"

namespace danlu::cli {
namespace {

/// Checkpoints would pass for parts of the model, and previews for training data. Jobs that have run there go on.
void requireOwnPlace(const JobFile& job) {
    const fs::path output = job.values().value("output", "");
    if (output.empty() || JobFolder(output).hasRun()) return;
    const auto refuse = [&](const fs::path& input) {
        throw InputError("output_inside_input", {{"path", output.string()}, {"input", input.string()}});
    };
    for (const auto& [key, value] : job.values().items()) {
        if (key != "model.path" && !key.starts_with(kComponentPrefix)) continue;
        if (const fs::path part = value.get<std::string>(); part.is_absolute() && liesInside(output, part))
            refuse(part);
    }
    // A job folder further down in a dataset is passed over when that is read.
    for (const fs::path& dataset : datasetsOf(job)) {
        if (liesInside(output, dataset) && liesInside(dataset, output)) refuse(dataset);
    }
}

}  // namespace

std::vector<fs::path> datasetsOf(const JobFile& job) {
    std::vector<fs::path> paths;
    if (const fs::path path = job.values().value("data.path", ""); path.is_absolute()) paths.push_back(path);
    for (const Json& source : job.values().value("data.sources", Json::array()))
        paths.emplace_back(source.at("path").get<std::string>());
    return paths;
}

int exitCodeFor(const std::exception& error) {
    return dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kFailed;
}

JobFile JobArguments::read() const {
    JobFile job = JobFile::read(file);
    for (const std::string& assignment : assignments) job.assign(assignment);
    pinBaseModel(job);
    requireOwnPlace(job);
    // A job that could not be stored is refused before it trains.
    std::ignore = job.toToml();
    return job;
}

}  // namespace danlu::cli
