#pragma once

#include <QObject>

#include "app/host/engine_query.h"
#include "app/preferences/preferences.h"
#include "protocol/model_report.h"

namespace danlu {

/// 100 Mbit/s, in bytes a second, for a line that has not been timed.
inline constexpr double kGuessedSpeed = 12.5e6;

/// "owner/name", from that or from its address on a hub. Empty for other text, and for a path that exists.
std::string repositoryNamedBy(const QString& text);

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

    ModelLibrary(EngineHost& host, Preferences& preferences) : m_host(host), m_preferences(preferences) {}

    /// Scans the hub caches and the user's folders again, in the background.
    void refresh();
    void addFolder(const fs::path& folder);
    void removeFolder(const fs::path& folder);
    [[nodiscard]] QStringList folders() const { return m_preferences.modelFolders(); }

    [[nodiscard]] bool isScanning() const { return m_scanning; }
    /// Empty until the engine has answered. The releases may come before the scan ends, and even if it fails.
    [[nodiscard]] const ModelListing& listing() const { return m_listing; }
    /// Why the last scan failed.
    [[nodiscard]] const std::optional<Message>& scanError() const { return m_scanError; }
    /// Null unless that value of `model.path` names a release.
    [[nodiscard]] const ReleaseInfo* findRelease(const fs::path& model) const;

    /// The files that a download of the release would take. The makers' own have no name.
    [[nodiscard]] EditionInfo editionOf(const ReleaseInfo& release) const;
    /// What has still to arrive of these models, as far as that is known.
    [[nodiscard]] std::int64_t bytesToDownload(const std::vector<std::string>& names) const;
    /// Whether the disk for downloads is too small for that.
    [[nodiscard]] bool lacksRoomFor(const std::vector<std::string>& names) const;
    /// In bytes a second: that of the download that runs, or else of the last, or else a guess.
    [[nodiscard]] double downloadSpeed() const;
    /// Until all of them would be there, with the downloads that are ahead of them in line.
    [[nodiscard]] double secondsToDownload(const std::vector<std::string>& names) const;
    [[nodiscard]] QString edition() const { return m_preferences.edition(); }
    void setEdition(const QString& name);
    /// Models that were downloaded elsewhere are still found. Throws Error.
    void setDownloadFolder(const fs::path& folder);

    /// Several wait in line.
    void download(const std::string& name);
    /// Keeps what has arrived, for the next attempt.
    void pause(const std::string& name);
    /// The first one is running.
    [[nodiscard]] const std::vector<Transfer>& transfers() const { return m_transfers; }
    [[nodiscard]] std::optional<Message> failureOf(const std::string& name) const;

Q_SIGNALS:
    void changed();
    /// A scan has found other releases, or that one has been downloaded or deleted.
    void releasesChanged();
    void progressed();
    void downloaded(const std::string& name);

private:
    void adoptReleases(const ModelListing& listing);
    void startNext();
    void noteProgress(const Json& line);
    void finish(const std::optional<Message>& failure);

    EngineHost& m_host;
    Preferences& m_preferences;
    EngineQuery m_scan;
    EngineQuery m_releaseQuery;
    bool m_scanning = false;
    ModelListing m_listing;
    std::optional<Message> m_scanError;
    std::vector<Transfer> m_transfers;
    std::map<std::string, Message> m_failures;
    std::unique_ptr<EngineProcess> m_download;
};

}  // namespace danlu
