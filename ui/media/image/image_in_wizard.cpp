#include "app/preferences/language.h"
#include "ui/media/presentation.h"

namespace danlu {
namespace {

Facts::List resolutionFacts(const SettingText& values) {
    const QString sides = values("data.resolutions").replace('\n', Tr::tr(", "));
    if (!sides.isEmpty()) return {{say(Message{"setting.data.resolutions.label"}), sides}};
    const QString width = values("data.width");
    return width.isEmpty() ? Facts::List() : Facts::List{{Tr::tr("Size"), width + " × " + values("data.height")}};
}

}  // namespace

WizardPresentation imageInWizard() {
    return {
        .aboutOwnModel = Tr::tr("A folder from the makers or diffusers, or a ComfyUI file."),
        .essentialKeys = {"data.resolutions", "train.lora_rank", "train.learning_rate", "train.batch", "train.epochs",
                          "train.steps", "train.trigger_word", "preview.prompts", "preview.turbo"},
        .misfitAdvice = Tr::tr("This job does not fit. Try lower resolutions."),
        .itemsName = Tr::tr("Pictures"),
        .describeModel = resolutionFacts,
        .describeSamples = [](const SettingText& job, const DatasetSummary&, bool) { return resolutionFacts(job); }};
}

}  // namespace danlu
