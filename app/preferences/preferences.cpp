#include "app/preferences/preferences.h"

#include <QStandardPaths>
#include <algorithm>

#include "app/format.h"

namespace danlu {
namespace {

constexpr int kPreferencesVersion = 1;

QStringList appearanceNames() {
    return {"system", "light", "dark"};
}

}  // namespace

fs::path dataFolder() {
    return toPath(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation)) / "danlu";
}

fs::path historyFile() {
    return dataFolder() / "history.sqlite";
}

fs::path queueLockFile() {
    return dataFolder() / "queue.lock";
}

Preferences::Preferences()
    : m_settings(QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) + "/danlu/danlu.ini",
                 QSettings::IniFormat) {
    if (!m_settings.contains("version")) m_settings.setValue("version", kPreferencesVersion);
}

Language Preferences::language() const {
    if (!m_settings.contains("language")) return systemLanguage();
    return m_settings.value("language").toString() == "zh" ? Language::Chinese : Language::English;
}

void Preferences::setLanguage(Language language) {
    m_settings.setValue("language", language == Language::Chinese ? "zh" : "en");
    m_settings.sync();  // For the queue keeper's notifications.
}

Appearance Preferences::appearance() const {
    const qsizetype index = appearanceNames().indexOf(m_settings.value("appearance").toString());
    return static_cast<Appearance>(std::max<qsizetype>(index, 0));
}

void Preferences::setAppearance(Appearance appearance) {
    m_settings.setValue("appearance", appearanceNames().at(static_cast<int>(appearance)));
}

bool Preferences::wasChecked(const fs::path& dataset) const {
    return m_settings.value("checked_datasets").toStringList().contains(toQString(dataset));
}

void Preferences::prepend(const char* list, const fs::path& path, int most) {
    QStringList paths = QStringList{toQString(path)} + m_settings.value(list).toStringList();
    paths.removeDuplicates();
    m_settings.setValue(list, paths.mid(0, most));
}

fs::path Preferences::loraFolder() const {
    return toPath(m_settings.value("lora_folder").toString());
}

void Preferences::setLoraFolder(const fs::path& folder) {
    m_settings.setValue("lora_folder", toQString(folder));
}

fs::path Preferences::jobsFolder() const {
    const QString chosen = m_settings.value("jobs_folder").toString();
    return chosen.isEmpty() ? dataFolder() / "jobs" : toPath(chosen);
}

void Preferences::setJobsFolder(const fs::path& folder) {
    m_settings.setValue("jobs_folder", toQString(folder));
}

}  // namespace danlu
