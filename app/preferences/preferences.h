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

    /// Where the Models page looks, besides the hub caches.
    [[nodiscard]] QStringList modelFolders() const { return m_settings.value("model_folders").toStringList(); }
    void setModelFolders(const QStringList& folders) { m_settings.setValue("model_folders", folders); }

    [[nodiscard]] bool downloadsFromModelScope() const { return m_settings.value("hub") == "modelscope"; }
    void setDownloadsFromModelScope(bool does) { m_settings.setValue("hub", does ? "modelscope" : "huggingface"); }
    /// Of Hugging Face; empty to leave it to HF_ENDPOINT.
    [[nodiscard]] QString mirror() const { return m_settings.value("mirror").toString(); }
    void setMirror(const QString& address) { m_settings.setValue("mirror", address); }

private:
    QSettings m_settings;
};

}  // namespace danlu
