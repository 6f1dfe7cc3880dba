#pragma once

#include "drafting/catalogue.h"
#include "drafting/drafting_run.h"

namespace danlu::drafting {

/// Writes a mask of the subject beside each picture and clip that has none. It never replaces one. In a clip the model
/// sees `rate` frames a second, and the masks between those are blended. `findModel` is called only if there is
/// something to do.
DraftingReport runMasking(const DraftingRequest& request, const std::function<ModelFolder()>& findModel, double rate);

}  // namespace danlu::drafting
