#include "ui/models/models_page.h"

#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/media/presentation.h"
#include "ui/models/download_controls.h"
#include "ui/models/model_lists.h"
#include "ui/tools/lora_dialog.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QLayout* sourceRow(Preferences& preferences) {
    auto* source = new QComboBox;
    source->setObjectName("download-source");
    source->setAccessibleName(Tr::tr("Download from"));
    source->addItems({"Hugging Face", Tr::tr("ModelScope")});
    source->setCurrentIndex(preferences.downloadsFromModelScope() ? 1 : 0);

    auto* mirror = new QLineEdit(preferences.mirror());
    mirror->setObjectName("download-mirror");
    mirror->setPlaceholderText(Tr::tr("A mirror, such as https://hf-mirror.com"));
    mirror->setAccessibleName(mirror->placeholderText());
    mirror->setEnabled(source->currentIndex() == 0);
    QObject::connect(mirror, &QLineEdit::textEdited, mirror,
                     [&preferences](const QString& text) { preferences.setMirror(text.trimmed()); });
    QObject::connect(source, &QComboBox::currentIndexChanged, mirror, [&preferences, mirror](int index) {
        preferences.setDownloadsFromModelScope(index == 1);
        mirror->setEnabled(index == 0);
    });
    return row({source, grow(mirror)});
}

}  // namespace

ModelsPage::ModelsPage(Workspace& workspace, Navigator& navigator) {
    ModelLibrary& library = workspace.models;
    const auto use = [&workspace, &navigator](const fs::path& model, bool isName) {
        isName ? workspace.draft.form().chooseRelease(model.string()) : workspace.draft.form().chooseModel(model);
        navigator.showWizard(WizardStep::Model);
    };
    QPushButton* add = button("add-model-folder", Tr::tr("Add a folder..."), [this, &library] {
        const QString folder =
            QFileDialog::getExistingDirectory(window(), Tr::tr("Choose ComfyUI's folder, or another with models"));
        if (!folder.isEmpty()) library.addFolder(toPath(folder));
    });
    QPushButton* rescan = button("rescan-models", Tr::tr("Scan again"), [&library] { library.refresh(); });
    auto* problem = new Banner("models-problem");
    connect(&library, &ModelLibrary::changed, this, [&library, problem, rescan] {
        const std::optional<Message>& error = library.scanError();
        problem->setMessage(Tone::Danger, error ? say(*error) : QString());
        rescan->setEnabled(!library.isScanning());
    });

    auto* search = new QLineEdit;
    search->setObjectName("find-model");
    search->setPlaceholderText(Tr::tr("Search, or type any repository"));
    search->setAccessibleName(search->placeholderText());
    auto* kind = new QComboBox;
    kind->setObjectName("model-kind");
    kind->setAccessibleName(Tr::tr("Makes"));
    kind->addItem(Tr::tr("All kinds"));
    for (const Medium medium : kAllMedia) kind->addItem(presentationOf(medium).name);
    const ReleaseFilter filter{
        [search] { return search->text().trimmed(); },
        [kind] {
            return kind->currentIndex() > 0 ? std::optional(kAllMedia.at(kind->currentIndex() - 1)) : std::nullopt;
        }};
    connect(search, &QLineEdit::textChanged, &library, &ModelLibrary::changed);
    connect(kind, &QComboBox::currentIndexChanged, &library, &ModelLibrary::changed);

    QWidget* releases = card(column({label(Tr::tr("Download a model"), TextRole::Heading), row({grow(search), kind}),
                                     grow(releaseList(library, use, workspace.draft.form().medium(), filter))},
                                    space::kMedium));
    QWidget* downloads = card(column({sourceRow(workspace.preferences), downloadPlace(library)}));
    QWidget* found = card(column({label(Tr::tr("On this computer"), TextRole::Heading), row({add, rescan, grow()}),
                                  grow(foundList(library, use))},
                                 space::kMedium));
    QPushButton* tools =
        button("lora-tools", Tr::tr("LoRA tools..."), [this, &workspace] { showLoraTools(workspace, window()); });
    layOutPage(*this,
               {row({label(Tr::tr("Models"), TextRole::Title), grow(), tools}), problem,
                grow(row({grow(releases), grow(column({downloads, grow(found)}, space::kMedium))}, space::kMedium))});
    library.refresh();
}

}  // namespace danlu
