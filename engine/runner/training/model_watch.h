#pragma once

#include "base/error.h"
#include "models/api/model_files.h"
#include "weights/stored_weights.h"

namespace danlu {

/// A model's files are mapped, and read again for each load and export. This notices one that is overwritten meanwhile.
class ModelWatch {
public:
    explicit ModelWatch(const ModelFiles& files) {
        for (const auto& [key, part] : files.parts) {
            for (const StoredWeights::File& file : part.files->files()) m_stamps[file.path] = stampOf(file.path);
            if (!part.configFile.empty()) m_stamps[part.configFile] = stampOf(part.configFile);
        }
    }

    /// Call it after reading. Throws Error.
    void requireUnchanged() const {
        for (const auto& [file, stamp] : m_stamps) {
            if (stampOf(file) != stamp) throw Error("model_changed", {{"path", file.string()}});
        }
    }

private:
    using Stamp = std::pair<std::uintmax_t, fs::file_time_type>;

    static Stamp stampOf(const fs::path& file) {
        std::error_code gone;
        return {fs::file_size(file, gone), fs::last_write_time(file, gone)};
    }

    std::map<fs::path, Stamp> m_stamps;
};

}  // namespace danlu
