#include "ui/job/preview_views.h"

#include "ui/media/presentation.h"

namespace danlu {

PreviewView* previewView(Medium medium, const char* name) {
    return presentationOf(medium).previews.makeView(name);
}

}  // namespace danlu
