#include "ui/shell/settings_page.h"

#include <QComboBox>
#include <QFileDialog>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QLayout* preferenceLine(const QString& title, QWidget* value, Cell end) {
    QLabel* name = label(title, TextRole::Strong);
    name->setFixedWidth(180);
    return row({name, value, end}, space::kMedium);
}

/// `choose` takes what the user picked, and returns the folder that is kept.
QLayout* folderPreference(const char* name, const QString& title, const fs::path& folder,
                          const std::function<fs::path(const fs::path&)>& choose) {
    QLabel* shown = elidedLabel(folder.empty() ? Tr::tr("Not chosen yet") : formatPath(folder), TextRole::Muted);
    shown->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    QPushButton* change = button(name, Tr::tr("Change..."), [=] {
        const QString picked = QFileDialog::getExistingDirectory(shown->window(), title, toQString(folder));
        if (!picked.isEmpty()) shown->setText(formatPath(choose(toPath(picked))));
    });
    return preferenceLine(title, shown, change);
}

QWidget* aboutCard() {
    auto* logo = new QLabel;
    logo->setPixmap(tintedIcon("logo", {}).pixmap(48));
    QLabel* version = label(Tr::tr("Danlu %1").arg(QString::fromStdString(programVersion())), TextRole::Heading);
    version->setObjectName("version");
    auto* facts = new Facts("about");
    facts->setFacts({{Tr::tr("Job list"), formatPath(dataFolder())},
                     {Tr::tr("Encoded data of all jobs"), formatPath(cacheFolder())},
                     {"Qt", qVersion()}});
    QLabel* purpose =
        paragraph(Tr::tr("Finetune video, image, voice and text models on your own GPUs."), TextRole::Muted);
    return card(column({row({logo, grow(column({version, purpose}, 0))}, space::kMedium), facts}, space::kLarge));
}

}  // namespace

QWidget* settingsPage(Preferences& preferences, const std::function<void()>& appearanceChanged) {
    auto* appearance = new QComboBox;
    appearance->setObjectName("appearance");
    appearance->setAccessibleName(Tr::tr("Appearance"));
    appearance->addItems({Tr::tr("System theme"), Tr::tr("Light theme"), Tr::tr("Dark theme")});
    appearance->setCurrentIndex(static_cast<int>(preferences.appearance()));
    QObject::connect(appearance, &QComboBox::currentIndexChanged, appearance,
                     [&preferences, appearanceChanged](int index) {
                         preferences.setAppearance(static_cast<Appearance>(index));
                         appearanceChanged();
                     });
    const auto chooseJobs = [&preferences](const fs::path& folder) {
        preferences.setJobsFolder(folder);
        return folder;
    };
    const auto chooseComfy = [&preferences](const fs::path& folder) {
        preferences.setLoraFolder(loraFolderIn(folder));
        return preferences.loraFolder();
    };
    QWidget* choices = card(column(
        {preferenceLine(Tr::tr("Appearance"), appearance, grow()),
         folderPreference("jobs-folder", Tr::tr("Folder for new jobs"), preferences.jobsFolder(), chooseJobs),
         folderPreference("comfy-folder", Tr::tr("ComfyUI's LoRA folder"), preferences.loraFolder(), chooseComfy)},
        space::kMedium));
    auto* page = new QWidget;
    layOutPage(*page, {label(Tr::tr("Settings"), TextRole::Title), choices, aboutCard(), grow()});
    return page;
}

}  // namespace danlu
