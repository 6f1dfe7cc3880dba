#pragma once

#include <QObject>

#include "app/host/engine_client.h"
#include "app/preferences/preferences.h"

namespace danlu {

/// The models that can be downloaded, and those on this machine. A download goes on while other pages are shown.
class ModelLibrary : public QObject {
    Q_OBJECT

public:
    struct Transfer {
        std::string name;
        std::int64_t doneBytes = 0;
        /// 0 until the hub has answered.
        std::int64_t totalBytes = 0;
        double bytesPerSecond = 0;
    };

    explicit ModelLibrary(Preferences& preferences);
    ~ModelLibrary() override;
    ModelLibrary(const ModelLibrary&) = delete;
    ModelLibrary& operator=(const ModelLibrary&) = delete;

    /// Scans the hub caches and the user's folders again, in the background.
    void refresh();
    void addFolder(const fs::path& folder);
    void removeFolder(const fs::path& folder);
    [[nodiscard]] QStringList folders() const { return m_preferences.modelFolders(); }

    [[nodiscard]] bool isScanning() const { return m_scanning; }
    /// What `danlu-cli models --json` last printed.
    [[nodiscard]] const EngineAnswer& listing() const { return m_listing; }

    /// Several wait in line.
    void download(const std::string& name);
    /// Keeps what has arrived, for the next attempt.
    void pause(const std::string& name);
    /// The first one is running.
    [[nodiscard]] const std::vector<Transfer>& transfers() const { return m_transfers; }
    [[nodiscard]] std::optional<Message> failureOf(const std::string& name) const;

Q_SIGNALS:
    void changed();
    void progressed();
    void downloaded();

private:
    void startNext();
    void readOutput();
    void finish(std::optional<Message> failure);
    void endProcess();

    Preferences& m_preferences;
    EngineQuery m_scan;
    bool m_scanning = false;
    EngineAnswer m_listing;
    std::vector<Transfer> m_transfers;
    std::map<std::string, Message> m_failures;
    QProcess* m_process = nullptr;
    Json m_lastLine;
};

}  // namespace danlu
