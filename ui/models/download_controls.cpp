#include "ui/models/download_controls.h"

#include <QFileDialog>
#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/machines/listed_machine.h"
#include "app/preferences/language.h"
#include "hardware/machine.h"
#include "protocol/repository_names.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString progressText(const ModelLibrary::Transfer& transfer) {
    if (transfer.totalBytes == 0) return Tr::tr("Asking for the list of files...");
    QString amount = Tr::tr("%1 of %2 downloaded").arg(formatSize(transfer.doneBytes), formatSize(transfer.totalBytes));
    if (transfer.bytesPerSecond < 1) return amount;
    const double left = static_cast<double>(transfer.totalBytes - transfer.doneBytes) / transfer.bytesPerSecond;
    return Tr::tr("%1 · %2/s · %3 left")
        .arg(amount, formatSize(std::llround(transfer.bytesPerSecond)), formatDuration(std::ceil(left)));
}

QString editionTitle(const EditionInfo& edition) {
    if (edition.name.empty()) return Tr::tr("Makers' files · %1").arg(formatSize(edition.bytes));
    const QString words =
        edition.name == "fp8" || edition.name == "int8" ? Tr::tr("%1, less exact · %2") : QString("%1 · %2");
    return words.arg(QString::fromStdString(edition.name), formatSize(edition.bytes));
}

}  // namespace

QLayout* runningTransfer(ModelLibrary& library) {
    QProgressBar* bar = progressBar();
    QLabel* text = elidedLabel({}, TextRole::Caption);
    text->setObjectName("download-progress");
    const auto show = [&library, bar, text] {
        if (library.transfers().empty()) return;
        const ModelLibrary::Transfer& transfer = library.transfers().front();
        setProgress(*bar, transfer.doneBytes, transfer.totalBytes);
        text->setText(progressText(transfer));
    };
    QObject::connect(&library, &ModelLibrary::progressed, bar, show);
    QObject::connect(&library, &ModelLibrary::changed, bar, show);
    show();
    return column({bar, text}, space::kTiny);
}

QString describeShortage(const ModelLibrary& library, const std::vector<std::string>& names) {
    if (!library.lacksRoomFor(names)) return {};
    return Tr::tr("The download needs %1, and its disk has %2 free. Choose smaller files or another disk.")
        .arg(formatSize(library.bytesToDownload(names)), formatSize(freeDiskBytes(library.listing().cache)));
}

QString describeLicences(const ModelLibrary& library, const std::vector<std::string>& names) {
    QStringList notes;
    for (const ReleaseInfo& release : library.listing().releases) {
        const auto isOf = [&](const std::string& name) { return isNamedAfter(name, release.name); };
        if (release.licenceNote && std::ranges::any_of(names, isOf)) notes << say(*release.licenceNote);
    }
    notes.removeDuplicates();
    return notes.join('\n');
}

QString describeLicencesOn(const ListedMachine* machine, const ModelLibrary& library,
                           const std::vector<fs::path>& models) {
    std::vector<std::string> names;
    for (const fs::path& model : models) {
        if (model.is_absolute()) continue;
        const ReleaseInfo* there = machine != nullptr ? machine->findRelease(model) : library.findRelease(model);
        if (there == nullptr || !there->downloaded) names.push_back(model.string());
    }
    return describeLicences(library, names);
}

QWidget* downloadPlace(ModelLibrary& library) {
    QLabel* room = elidedLabel({}, TextRole::Caption);
    QLabel* place = elidedLabel({}, TextRole::Muted);
    place->setObjectName("download-place");
    auto* failure = new Banner("download-place-failure");
    QPushButton* change = button("change-download-place", Tr::tr("Change..."), [&library, failure] {
        const QString folder =
            QFileDialog::getExistingDirectory(failure->window(), Tr::tr("Choose where to keep downloaded models"));
        if (!folder.isEmpty()) failure->attempt([&] { library.setDownloadFolder(toPath(folder)); });
    });
    const auto follow = [&library, room, place] {
        const fs::path& cache = library.listing().cache;
        place->setText(formatPath(cache));
        if (!cache.empty()) room->setText(Tr::tr("Downloads go here · %1 free").arg(formatSize(freeDiskBytes(cache))));
    };
    QObject::connect(&library, &ModelLibrary::changed, place, follow);
    follow();
    return group(column({row({grow(column({room, place}, 0)), change}), failure}));
}

QComboBox* editionBox(ModelLibrary& library, const ReleaseInfo& release) {
    auto* box = new QComboBox;
    box->setObjectName(QString::fromStdString("edition:" + release.name));
    box->setAccessibleName(Tr::tr("Files to download"));
    for (const EditionInfo& edition : release.editions)
        box->addItem(editionTitle(edition), QString::fromStdString(edition.name));
    box->addItem(editionTitle({.bytes = release.bytes}), QString());
    box->setCurrentIndex(box->findData(QString::fromStdString(library.editionOf(release).name)));
    const auto follow = [&library, box, name = release.name] {
        box->setEnabled(std::ranges::count(library.transfers(), name, &ModelLibrary::Transfer::name) == 0);
    };
    follow();
    QObject::connect(&library, &ModelLibrary::changed, box, follow);
    QObject::connect(box, &QComboBox::currentIndexChanged, box,
                     [&library, box] { library.setEdition(box->currentData().toString()); });
    return box;
}

DownloadPanel::DownloadPanel(ModelLibrary& library)
    : m_library(library), m_edition(row({})), m_progress(group(runningTransfer(library))) {
    m_action = button("download-model", {}, [this] {
        const bool isUnderWay = std::ranges::count(m_library.transfers(), m_name, &ModelLibrary::Transfer::name) > 0;
        isUnderWay ? m_library.pause(m_name) : m_library.download(m_name);
    });
    m_waiting->setText(Tr::tr("Waiting for the download before it"));
    setLayout(column({label(Tr::tr("Download"), TextRole::Strong), row({grow(m_edition), m_action}), m_progress,
                      m_waiting, m_failure, downloadPlace(library)}));
    connect(&library, &ModelLibrary::changed, this, &DownloadPanel::refresh);
    hide();
}

void DownloadPanel::setModel(const std::string& name) {
    if (std::exchange(m_name, name) == name) return;
    setHidden(name.empty());
    clearLayout(*m_edition);
    const ReleaseInfo* release = m_library.findRelease(name);
    if (release != nullptr && !release->editions.empty()) {
        QComboBox* box = editionBox(m_library, *release);
        box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        m_edition->addWidget(box);
    } else {
        m_edition->addWidget(elidedLabel(release != nullptr ? formatSize(release->bytes) : Tr::tr("All of its files")));
    }
    refresh();
}

void DownloadPanel::refresh() {
    const std::vector<ModelLibrary::Transfer>& transfers = m_library.transfers();
    const auto transfer = std::ranges::find(transfers, m_name, &ModelLibrary::Transfer::name);
    const bool isListed = transfer != transfers.end();
    m_action->setText(isListed ? Tr::tr("Pause") : Tr::tr("Download now"));
    m_progress->setVisible(isListed && transfer == transfers.begin());
    m_waiting->setVisible(isListed && transfer != transfers.begin());
    const std::optional<Message> failure = m_library.failureOf(m_name);
    const QString shortage = isListed ? QString() : describeShortage(m_library, {m_name});
    m_failure->setMessage(failure ? Tone::Danger : Tone::Warning, failure ? say(*failure) : shortage);
}

}  // namespace danlu
