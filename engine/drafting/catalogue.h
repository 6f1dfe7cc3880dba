#pragma once

#include <span>

#include "models/api/family.h"
#include "protocol/drafting.h"

// The models that write drafts. They are only run, so they stand apart from the families that can be trained.

namespace danlu::drafting {

struct DraftingRelease {
    DraftKind kind = DraftKind::Transcript;
    /// A download is whole when each of its patterns matches a file, and no shard of the weights is missing.
    Release release;
    /// Whether it is the default on a machine with a GPU, and on one without.
    bool isGpuDefault = false;
    bool isCpuDefault = false;
};

std::span<const DraftingRelease> draftingReleases();
/// By its name, in any case. Null if there is none.
const Release* findDraftingRelease(const std::string& name);

/// `devices` is as `parallel.devices`, and decides which model is the default.
DraftingModelListing listDraftingModels(DraftKind kind, const std::string& devices);

struct ModelFolder {
    /// The name on the hub, or else the folder's own.
    std::string name;
    /// For a mask's model, it may be the network's file itself.
    fs::path path;
};

/// Takes a folder, a name in the hub cache, or nothing for the default on these devices. Throws InputError; for a
/// release that is not wholly here, that is "drafting.model_not_downloaded" with its `name` and `bytes`.
ModelFolder findDraftingModel(DraftKind kind, const std::string& nameOrFolder, const std::string& devices);

}  // namespace danlu::drafting
