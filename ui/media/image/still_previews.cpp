#include "ui/media/image/still_previews.h"

#include <algorithm>

#include "app/preferences/language.h"
#include "ui/media/image/still_view.h"

namespace danlu {
namespace {

void loadStillCell(Background& background, const ClipFile& file, QSize size,
                   std::function<void(const PreviewCell&)> receive) {
    loadClip(background, file, std::max(size.width(), size.height()), 1,
             [receive = std::move(receive)](const Clip& clip) { receive({.clip = clip}); });
}

}  // namespace

PreviewPresentation stillPreviews() {
    return {
        .icon = "grid",
        .makeView = [](const char* name, SoundDevice&) { return new StillView(name); },
        .loadCell = loadStillCell,
        .hasThumbnails = true,
        .playsInCells = true,
        .hasSlider = true,
        .gridHint = Tr::tr("All previews start from the same seed. Choose one, and turn the wheel over it to zoom.")};
}

}  // namespace danlu
