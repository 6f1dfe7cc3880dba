#include "app/preferences/language.h"
#include "ui/media/image/still_previews.h"
#include "ui/media/presentation.h"

namespace danlu {
namespace {

QString describeResolutions(const DatasetSummary& /*summary*/, const DataSource& source) {
    QStringList sizes;
    for (const int side : source.resolutions) sizes << QString::number(side) + "²";
    if (sizes.isEmpty()) sizes << QString("%1 × %2").arg(source.width).arg(source.height);
    return Tr::tr("Trains at %1").arg(sizes.join(" · "));
}

/// Pictures are shown as the stills among clips are, without what only a clip has.
DatasetPresentation picturesInBrowser(DatasetPresentation browser) {
    browser.invitation = {.icon = "folder",
                          .title = Tr::tr("Drop a folder of pictures here"),
                          .hint = Tr::tr("Danlu can write their captions, or reads them from .txt files of the same "
                                         "names. Your pictures are never changed.")};
    browser.describe = describeResolutions;
    std::erase_if(browser.table.columns,
                  [](const TableStyle::Column& column) { return column.id == DatasetRows::Duration; });
    browser.charts->hint = Tr::tr("Samples by width × height");
    browser.charts->hasDurations = false;
    browser.preparing->split.clear();
    browser.preparing->spokenWords.clear();
    browser.preparing->check = Tr::tr("Flag blurred, dark and nearly duplicate pictures");
    browser.preparing->offersMotion = false;
    return browser;
}

}  // namespace

MediumPresentation imagePresentation() {
    MediumPresentation presentation = videoPresentation();
    presentation.name = Tr::tr("Image");
    presentation.dataset = picturesInBrowser(std::move(presentation.dataset));
    presentation.previews = stillPreviews();
    presentation.wizard = imageInWizard();
    return presentation;
}

}  // namespace danlu
