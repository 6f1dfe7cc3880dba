#include "ui/dataset/dataset_picker.h"

#include <QFileDialog>
#include <QMenu>

#include "app/format.h"
#include "app/preferences/language.h"

namespace danlu {
namespace {

QString folderAround(const QStringList& recent) {
    return recent.isEmpty() ? QString() : QFileInfo(recent.front()).absolutePath();
}

}  // namespace

void DatasetPicker::pickFolder(QWidget* window) const {
    const QString folder =
        QFileDialog::getExistingDirectory(window, Tr::tr("Choose a dataset folder"), folderAround(recent()));
    if (!folder.isEmpty()) choose(toPath(folder));
}

void DatasetPicker::pickFile(QWidget* window) const {
    // So many kinds of file can be a dataset that a filter would only hide some.
    const QString file = QFileDialog::getOpenFileName(
        window, Tr::tr("Choose a video, a recording, a list or a file of texts"), folderAround(recent()));
    if (!file.isEmpty()) choose(toPath(file));
}

void DatasetPicker::listRecent(QMenu& menu) const {
    for (const QString& path : recent())
        menu.addAction(formatPath(toPath(path)).replace('&', "&&"), &menu, std::bind_front(choose, toPath(path)));
}

QStringList DatasetPicker::recent() const {
    QStringList paths = preferences->recentDatasets();
    paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
    return paths;
}

}  // namespace danlu
