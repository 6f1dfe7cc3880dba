#pragma once

#include <optional>

#include "job/job_file.h"
#include "job/job_folder.h"

// A job whose `train.part` is "both" trains a model's two networks one after the other, and numbers its steps through
// both. When the first is done, the whole model is written into the job's folder, and is the base of the second.

namespace danlu {

inline constexpr const char* kBothParts = "both";

[[nodiscard]] bool trainsBothParts(const JobFile& file);

/// The record of a first network that has been trained.
struct FirstPart {
    /// Its last step.
    int step = 0;
    /// The names of the two networks.
    std::string name;
    std::string next;
    /// The settings that it was trained under, as its checkpoints have them.
    Json identity = Json::object();
    /// How long the job had run by then.
    double seconds = 0;

    /// Where the model lies.
    static fs::path folderIn(const JobFolder& job);
    /// Nothing until the first network is done. Throws InputError if the record is damaged or of a newer release.
    static std::optional<FirstPart> of(const JobFolder& job);
    /// Adds the record to a folder that holds the model and is about to be renamed to `folderIn`.
    void writeInto(const fs::path& folder) const;
};

/// Makes the settings of a job of both parts name the network, and the base model, that `step` belongs to. Other jobs'
/// settings stay as they are.
void chooseNetworkOfStep(JobFile& file, const JobFolder& job, int step);

}  // namespace danlu
