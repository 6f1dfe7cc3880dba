#pragma once

#include "plan/search.h"

namespace danlu {

/// For a job that does not fit: the most frames at its size, and the largest size at its frames, that would.
/// `lean` is the leanest strategy that the job allows.
std::vector<Advice> adviseSmallerClips(Search& search, const Strategy& lean, const Demand& demand, const JobFile& file,
                                       const Geometry& geometry);
/// The same for a text model: the largest `data.max_tokens` that fits.
std::vector<Advice> adviseShorterTexts(Search& search, const Strategy& lean, const Demand& demand);

/// The devices without the one that holds the others back; empty if they are all much alike.
std::vector<RankDevice> withoutWeakest(std::vector<RankDevice> devices);

/// As a value of `parallel.devices`.
std::string selectorOf(const std::vector<RankDevice>& devices);

}  // namespace danlu
