#pragma once

#include "job/medium.h"
#include "ui/widgets/preview_view.h"

namespace danlu {

/// A video player, a sound player with its spectrogram, or a pane of plain text.
PreviewView* previewView(Medium medium, const char* name);

}  // namespace danlu
