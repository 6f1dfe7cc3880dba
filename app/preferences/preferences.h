#pragma once

#include <QSettings>
#include <cstdint>

#include "base/files.h"

namespace danlu {

enum class Appearance : std::uint8_t { System, Light, Dark };

/// $XDG_DATA_HOME/danlu, which holds the history and, unless the user chooses another place, the jobs.
fs::path dataFolder();

fs::path historyFile();
fs::path queueLockFile();

/// What the window remembers between runs, in $XDG_CONFIG_HOME/danlu/danlu.ini.
class Preferences {
public:
    Preferences();

    /// The system's, until the user chooses one.
    [[nodiscard]] Language language() const;
    void setLanguage(Language language);

    [[nodiscard]] Appearance appearance() const;
    void setAppearance(Appearance appearance);

    /// As QWidget::saveGeometry gives it.
    [[nodiscard]] QByteArray windowGeometry() const { return m_settings.value("window").toByteArray(); }
    void setWindowGeometry(const QByteArray& geometry) { m_settings.setValue("window", geometry); }

    /// Where new jobs get their folders.
    [[nodiscard]] fs::path jobsFolder() const;
    void setJobsFolder(const fs::path& folder);

    /// ComfyUI's folder of LoRAs; empty until the user chooses it.
    [[nodiscard]] fs::path loraFolder() const;
    void setLoraFolder(const fs::path& folder);

    /// The latest first.
    [[nodiscard]] QStringList recentDatasets() const { return m_settings.value("recent_datasets").toStringList(); }
    void addRecentDataset(const fs::path& path) { prepend("recent_datasets", path, 8); }
    /// Whether the user has had this dataset's pictures checked, so that its flags show from then on.
    [[nodiscard]] bool wasChecked(const fs::path& dataset) const;
    void addCheckedDataset(const fs::path& path) { prepend("checked_datasets", path, 100); }

    /// What was last chosen for drafting, such as "caption_model". A key is never kept.
    [[nodiscard]] QString drafting(const QString& name) const {
        return m_settings.value("drafting/" + name).toString();
    }
    void setDrafting(const QString& name, const QString& value) { m_settings.setValue("drafting/" + name, value); }

    /// Where the Models page looks, besides the hub caches.
    [[nodiscard]] QStringList modelFolders() const { return m_settings.value("model_folders").toStringList(); }
    void setModelFolders(const QStringList& folders) { m_settings.setValue("model_folders", folders); }

    [[nodiscard]] bool downloadsFromModelScope() const { return m_settings.value("hub") == "modelscope"; }
    void setDownloadsFromModelScope(bool does) { m_settings.setValue("hub", does ? "modelscope" : "huggingface"); }
    /// The smaller download to take where a release has one; empty for the makers' files.
    [[nodiscard]] QString edition() const { return m_settings.value("edition", "fp16").toString(); }
    void setEdition(const QString& name) {
        m_settings.setValue("edition", name);
        m_settings.sync();  // For the queue keeper's downloads.
    }
    /// The bytes a second of the last large download; 0 until there has been one.
    [[nodiscard]] double downloadSpeed() const { return m_settings.value("download_speed").toDouble(); }
    void setDownloadSpeed(double bytesPerSecond) { m_settings.setValue("download_speed", bytesPerSecond); }
    /// Of Hugging Face; empty to leave it to HF_ENDPOINT.
    [[nodiscard]] QString mirror() const { return m_settings.value("mirror").toString(); }
    void setMirror(const QString& address) { m_settings.setValue("mirror", address); }

private:
    void prepend(const char* list, const fs::path& path, int most);

    QSettings m_settings;
};

}  // namespace danlu
