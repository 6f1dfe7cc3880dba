#pragma once

#include "ui/media/presentation.h"

namespace danlu {

/// How an image model's previews are shown.
PreviewPresentation stillPreviews();

}  // namespace danlu
