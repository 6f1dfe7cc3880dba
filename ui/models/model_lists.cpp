#include "ui/models/model_lists.h"

#include <QDesktopServices>
#include <QUrl>
#include <algorithm>
#include <set>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/media/presentation.h"
#include "ui/models/download_controls.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QWidget* separator() {
    auto* line = new QWidget;
    line->setFixedHeight(1);
    line->setAutoFillBackground(true);
    QPalette colors;
    colors.setColor(QPalette::Window, theme().wash(theme().text, 0.09F));
    line->setPalette(colors);
    return line;
}

/// Builds its entries anew whenever the library changes, and keeps its place.
QWidget* followingList(ModelLibrary& library, std::function<QList<QLayout*>()> entries) {
    QBoxLayout* holder = column({});
    QWidget* list = scrolling(holder);
    const auto rebuild = [list, holder, entries = std::move(entries)] {
        QBoxLayout* rows = column({}, space::kMedium);
        for (QLayout* entry : entries()) {
            rows->addWidget(separator());
            rows->addLayout(entry);
        }
        rows->addStretch();
        // Or else the focus of a button that goes would jump to the sidebar.
        const QWidget* focused = list->window()->focusWidget();
        const QString name = list->isAncestorOf(focused) ? focused->objectName() : QString();
        if (!name.isEmpty()) list->setFocus();
        clearLayout(*holder);
        QWidget* fresh = group(rows);
        holder->addWidget(fresh);
        fresh->show();
        if (!name.contains(':')) return;
        // Download becomes Pause, and then Finetune.
        for (const QString& kind : QStringList{name.section(':', 0, 0), "pause", "download", "use"}) {
            if (auto* successor = fresh->findChild<QWidget*>(kind + ':' + name.section(':', 1)))
                return successor->setFocus();
        }
    };
    QObject::connect(&library, &ModelLibrary::changed, list, rebuild);
    rebuild();
    return list;
}

QWidget* notice(const std::string& name, Tone tone, const Message& message) {
    auto* banner = new Banner(name.c_str());
    banner->setMessage(tone, say(message));
    return banner;
}

QLayout* releaseEntry(ModelLibrary& library, const ReleaseInfo& release, const UseModel& use) {
    const std::string& name = release.name;
    const auto& transfers = library.transfers();
    const auto transfer = std::ranges::find(transfers, name, &ModelLibrary::Transfer::name);
    QPushButton* action = nullptr;
    if (transfer != transfers.end()) {
        action = button(("pause:" + name).c_str(), Tr::tr("Pause"), [&library, name] { library.pause(name); });
    } else if (release.downloaded) {
        action = primaryButton(("use:" + name).c_str(), Tr::tr("Finetune"), [use, name] { use(name, true); });
    } else {
        action = button(("download:" + name).c_str(), Tr::tr("Download"), [&library, name] { library.download(name); });
    }
    QPushButton* licence = button(
        ("licence:" + name).c_str(), Tr::tr("Licence"),
        [address = QUrl(QString::fromStdString(release.licenceAddress))] { QDesktopServices::openUrl(address); });
    licence->setToolTip(plainToolTip(QString::fromStdString(release.licenceAddress)));
    QLabel* title = elidedLabel(QString::fromStdString(release.title), TextRole::Strong);
    title->setToolTip(plainToolTip(QString::fromStdString(release.name)));
    QStringList facts{formatSize(library.editionOf(release).bytes), QString::fromStdString(release.licence)};
    if (release.bytes == 0) facts = QStringList{Tr::tr("All of its files")};
    if (release.medium) facts.prepend(presentationOf(*release.medium).name);

    QBoxLayout* entry =
        column({row({grow(column({title, paragraph(facts.join(" · "), TextRole::Caption)}, 0)), licence, action})},
               space::kTiny);
    if (release.licenceAddress.empty()) licence->hide();
    if (release.about) entry->addWidget(paragraph(say(*release.about), TextRole::Muted));
    if (!release.editions.empty() && !release.downloaded) entry->addLayout(row({editionBox(library, release), grow()}));
    if (const QString terms = describeLicences(library, {name}); !terms.isEmpty())
        entry->addWidget(paragraph(terms, TextRole::Caption));
    if (const std::optional<Message> failure = library.failureOf(name))
        entry->addWidget(notice("failure:" + name, Tone::Danger, *failure));
    if (transfer == transfers.end()) return entry;
    if (transfer == transfers.begin()) {
        entry->addLayout(runningTransfer(library));
    } else {
        entry->addWidget(label(Tr::tr("Waiting for the download before it"), TextRole::Caption));
    }
    return entry;
}

QLayout* folderEntry(ModelLibrary& library, const QString& folder) {
    QLabel* name = elidedLabel(formatPath(toPath(folder)));
    name->setToolTip(plainToolTip(folder));
    std::error_code absent;
    const QString state =
        fs::is_directory(toPath(folder), absent) ? Tr::tr("Scanned for models") : Tr::tr("This folder is not there");
    QPushButton* remove = button("remove-model-folder", Tr::tr("Stop scanning"),
                                 [&library, folder] { library.removeFolder(toPath(folder)); });
    return row({grow(column({name, label(state, TextRole::Caption)}, 0)), remove});
}

QLayout* partEntry(const ComponentReport& part, const UseModel& use) {
    const fs::path& path = part.path;
    const std::string file = path.filename().string();
    const QString facts = QStringList{say(Message{"part.title." + part.component}), QString::fromStdString(part.type),
                                      formatSize(part.bytes)}
                              .join(" · ");
    QLabel* place = elidedLabel(formatSource(path.parent_path()) + '/' + toQString(file), TextRole::Caption);
    place->setToolTip(plainToolTip(toQString(path)));
    QLabel* title = elidedLabel(QString::fromStdString(part.title), TextRole::Strong);
    title->setObjectName(QString::fromStdString("found:" + file));
    QBoxLayout* head = row({grow(column({title, elidedLabel(facts, TextRole::Caption), place}, 0))});
    if (part.problem) return column({head, notice("problem:" + file, Tone::Warning, *part.problem)});
    if (part.model) {
        head->addWidget(primaryButton(("use:" + file).c_str(), Tr::tr("Finetune"), [use, part] {
            use(part.release ? fs::path(*part.release) : part.model.value(), part.release.has_value());
        }));
    }
    return head;
}

}  // namespace

QWidget* releaseList(ModelLibrary& library, const UseModel& use, Medium first, const ReleaseFilter& filter) {
    return followingList(library, [&library, use, first, filter] {
        std::vector<ReleaseInfo> releases = library.listing().releases;
        std::erase_if(releases, [&](const ReleaseInfo& release) { return !filter.admits(release); });
        std::ranges::sort(releases, {}, [first](const ReleaseInfo& release) {
            return std::tuple(release.medium != first, release.medium, -release.preference, release.name);
        });
        // Any other repository can be downloaded too.
        std::set<std::string> others{repositoryNamedBy(filter.words())};
        for (const ModelLibrary::Transfer& transfer : library.transfers()) others.insert(transfer.name);
        for (const std::string& name : others) {
            if (!name.empty() && library.findRelease(name) == nullptr) releases.insert(releases.begin(), {name, name});
        }
        QList<QLayout*> entries;
        for (const ReleaseInfo& release : releases) entries << releaseEntry(library, release, use);
        if (entries.isEmpty() && !library.listing().releases.empty())
            entries << column(
                {paragraph(Tr::tr("Nothing matches. To download another model, type its repository as owner/name."),
                           TextRole::Muted)});
        return entries;
    });
}

bool ReleaseFilter::admits(const ReleaseInfo& release) const {
    const QString text =
        QString::fromStdString(release.name + ' ' + release.title) + (release.about ? say(*release.about) : "");
    const auto isInText = [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); };
    const bool isNamed = repositoryNamedBy(words()) == release.name;
    return isNamed || ((!medium() || medium() == release.medium) && std::ranges::all_of(words().split(' '), isInText));
}

QWidget* foundList(ModelLibrary& library, const UseModel& use) {
    return followingList(library, [&library, use] {
        const std::vector<ComponentReport>& parts = library.listing().found;
        QList<QLayout*> entries;
        // Base models come before their components.
        for (const bool isModel : {true, false}) {
            for (const ComponentReport& part : parts) {
                if (part.model.has_value() == isModel) entries << partEntry(part, use);
            }
        }
        if (library.isScanning()) {
            entries << column({label(Tr::tr("Scanning..."), TextRole::Muted)});
        } else if (parts.empty()) {
            entries << column({emptyState("layers", Tr::tr("No models found yet"),
                                          Tr::tr("If you use ComfyUI, add its folder or drop it here: Danlu trains "
                                                 "from the files that you already have."))});
        }
        for (const QString& folder : library.folders()) entries << folderEntry(library, folder);
        return entries;
    });
}

}  // namespace danlu
