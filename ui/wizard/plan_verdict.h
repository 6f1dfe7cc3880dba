#pragma once

#include "app/draft/job_draft.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// Says whether the draft fits and how long it takes, or what stands in its way.
void showPlanVerdict(Banner& banner, JobDraft& draft);

}  // namespace danlu
