#pragma once

#include "plan/context.h"

namespace danlu {

/// The fastest of the idle cards that can make the previews, if any can.
std::optional<PreviewCard> choosePreviewCard(const PlanContext& context, const Plan& plan, double decodingFlops);

}  // namespace danlu
