#pragma once

#include <functional>
#include <string>
#include <vector>

#include "job/job_file.h"

namespace danlu {

/// Far above any real setup.
inline constexpr std::int64_t kLargestSetupFile = 256 << 10;

struct ImportRequest {
    fs::path file;
    /// Reads the file, and those that it names, as UTF-8. Throws InputError.
    std::function<std::string(const fs::path&)> readText;
    /// The GPUs that per-GPU batch sizes are multiplied by. Asked only where the setup does not say.
    std::function<int()> countGpus;
};

/// Another trainer's setup as a job.
struct ImportedSetup {
    struct Omission {
        /// As the setup spells them. Values are never repeated, since they may be access tokens.
        std::vector<std::string> names;
        Message reason;
    };

    std::string format;  ///< The trainer's name, such as "musubi-tuner".
    JobFile job;
    /// What was converted or assumed on the way.
    std::vector<Message> notes;
    std::vector<Omission> omitted;
    /// The keys that every job needs and the setup does not give.
    std::vector<std::string> missing;
};

/// Tells the format by the contents, and runs nothing. Throws InputError.
ImportedSetup importSetup(const ImportRequest& request);

}  // namespace danlu
