#pragma once

#include <span>

#include "models/api/family.h"

namespace danlu {

/// The components that were found for a model, and what still keeps it from opening.
struct Assembly {
    ModelFiles files;
    /// Null if nothing was recognised.
    const Family* family = nullptr;
    /// The first reason; empty if the model can be opened.
    std::optional<Message> problem;
    /// The values of `model.variant` that the files allow.
    std::vector<std::string> variants;
    /// The components that have to be named, each with the files that would do, if any were seen.
    std::map<std::string, std::vector<fs::path>> needs;
    /// False if the model's own folder holds a file that is cut off or lacks a shard.
    bool complete = true;
};

/// Takes each component from where the job names it; else from the model's folder, from the folders that ComfyUI and
/// diffusers keep beside it, or from the hub cache. Reads only headers. Throws InputError if the path holds nothing
/// that is known, or a named component is something else. `likelyVariant` is taken without asking, if the files allow
/// it.
Assembly assemble(const ModelSource& source, std::span<const Family> families, const std::string& likelyVariant);

}  // namespace danlu
