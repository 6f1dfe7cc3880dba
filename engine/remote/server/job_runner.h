#pragma once

#include "job/job_folder.h"

namespace danlu::remote {

inline constexpr int kOrdersVersion = 1;

/// The variables through which `danlu-cli download` gets a token.
inline constexpr const char* kHuggingFaceToken = "HF_TOKEN";
inline constexpr const char* kModelScopeToken = "MODELSCOPE_API_TOKEN";

/// Where the server and a job's runner meet.
class RunnerFiles {
public:
    explicit RunnerFiles(const JobFolder& folder) : m_root(folder.root()) {}

    /// The last launch's id, the models that the job needs, and their hub.
    [[nodiscard]] fs::path orders() const { return m_root / ".orders.json"; }
    /// The progress of the download that is under way.
    [[nodiscard]] fs::path progress() const { return m_root / ".download.json"; }
    /// The models that have been seen to for this job. A hub may have changed them since, and the job must not follow.
    [[nodiscard]] fs::path provided() const { return m_root / ".provided.json"; }

private:
    fs::path m_root;
};

/// Downloads the job's models, so that this too goes on without a connection, and then becomes `danlu-cli train`. It
/// returns only if the job was told to stop first. Throws Error.
void runHostedJob(const JobFolder& folder, const fs::path& engine);

}  // namespace danlu::remote
