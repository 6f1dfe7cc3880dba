#pragma once

#include "drafting/method.h"
#include "protocol/drafting.h"

namespace danlu::drafting {

struct DraftingRequest {
    DraftKind kind = DraftKind::Transcript;
    fs::path dataset;
    Reading reading;
    /// As namedItems takes them.
    std::vector<std::string> items;
    bool replaces = false;
    /// As `parallel.devices` and `train.precision` take them.
    std::string devices = "auto";
    std::string precision = "auto";
    /// If there are any, they are used in place of `devices`.
    std::vector<DraftingDevice> placements;

    /// It is called from several threads, but never from two at once.
    std::function<void(const DraftingEvent&)> listener = [](const DraftingEvent&) {};
    /// It is called from several threads at once.
    std::function<bool()> shouldStop = [] { return false; };
};

/// Scans the request's dataset, and tells its listener how far that is.
Dataset scanFor(const DraftingRequest& request);

using MethodFactory = std::function<std::unique_ptr<DraftingMethod>()>;

/// Drafts the texts that a dataset lacks. `makeMethod` is called only if there is something to draft. What was
/// finished is written also when the run is stopped or throws, and the next run goes on from there.
DraftingReport runDrafting(const DraftingRequest& request, const MethodFactory& makeMethod);

/// Takes back the drafts that nobody has confirmed or edited.
DraftingReport undoDrafts(const DraftingRequest& request);

}  // namespace danlu::drafting
