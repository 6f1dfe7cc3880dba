#include "app/model_library.h"

#include <QFileInfo>
#include <QRegularExpression>
#include <algorithm>
#include <set>

#include "app/format.h"
#include "base/download_folders.h"
#include "hardware/machine.h"

namespace danlu {

std::string repositoryNamedBy(const QString& text) {
    static const QRegularExpression kAddress(R"(^https?://[^/]+/(?:models/)?(\w[\w.-]*/\w[\w.-]*)(?:[/?#].*)?$)");
    static const QRegularExpression kName(R"(^\w[\w.-]*/\w[\w.-]*$)");
    if (const QRegularExpressionMatch address = kAddress.match(text); address.hasMatch())
        return address.captured(1).toStdString();
    return kName.match(text).hasMatch() && !QFileInfo::exists(text) ? text.toStdString() : "";
}

void ModelLibrary::refresh() {
    QStringList arguments;
    // A folder on a disk that is unplugged must not hide the others.
    for (const QString& folder : folders()) {
        if (std::error_code absent; fs::is_directory(toPath(folder), absent)) arguments << folder;
    }
    m_scanning = true;
    m_scan.ask<ModelListing>(m_host, {"models", arguments}, [this](const EngineAnswer<ModelListing>& answer) {
        m_scanning = false;
        m_scanError = answer.error;
        if (answer.report) {
            m_listing.found = answer.report->found;
            adoptReleases(*answer.report);
        }
        Q_EMIT changed();
    });
    m_releaseQuery.cancel();
    // The user's folders may be slow or unreadable, and the releases do not depend on them.
    if (!arguments.isEmpty()) {
        m_releaseQuery.ask<ModelListing>(m_host, {"models"}, [this](const EngineAnswer<ModelListing>& answer) {
            if (!answer.report) return;
            adoptReleases(*answer.report);
            Q_EMIT changed();
        });
    }
    Q_EMIT changed();
}

void ModelLibrary::adoptReleases(const ModelListing& listing) {
    m_listing.cache = listing.cache;
    if (std::exchange(m_listing.releases, listing.releases) != listing.releases) Q_EMIT releasesChanged();
}

const ReleaseInfo* ModelLibrary::findRelease(const fs::path& model) const {
    const auto found = std::ranges::find(m_listing.releases, model.native(), &ReleaseInfo::name);
    return found == m_listing.releases.end() ? nullptr : &*found;
}

void ModelLibrary::addFolder(const fs::path& folder) {
    QStringList all = folders() << toQString(fs::absolute(folder));
    all.removeDuplicates();
    m_preferences.setModelFolders(all);
    refresh();
}

void ModelLibrary::removeFolder(const fs::path& folder) {
    QStringList all = folders();
    all.removeAll(toQString(folder));
    m_preferences.setModelFolders(all);
    refresh();
}

EditionInfo ModelLibrary::editionOf(const ReleaseInfo& release) const {
    const std::string wanted = m_preferences.edition().toStdString();
    if (wanted.empty() || release.editions.empty())
        return {.bytes = release.bytes, .fetchedBytes = release.fetchedBytes};
    const auto found = std::ranges::find(release.editions, wanted, &EditionInfo::name);
    return found == release.editions.end() ? release.editions.front() : *found;
}

std::int64_t ModelLibrary::bytesToDownload(const std::vector<std::string>& names) const {
    std::int64_t bytes = 0;
    for (const std::string& name : names) {
        const auto transfer = std::ranges::find(m_transfers, name, &Transfer::name);
        if (transfer != m_transfers.end() && transfer->totalBytes > 0) {
            bytes += transfer->totalBytes - transfer->doneBytes;
        } else if (const ReleaseInfo* release = findRelease(name)) {
            const EditionInfo edition = editionOf(*release);
            bytes += edition.bytes - edition.fetchedBytes;
        }
    }
    return bytes;
}

bool ModelLibrary::lacksRoomFor(const std::vector<std::string>& names) const {
    const std::int64_t bytes = bytesToDownload(names);
    return bytes > 0 && !m_listing.cache.empty() && bytes > freeDiskBytes(m_listing.cache);
}

double ModelLibrary::downloadSpeed() const {
    if (!m_transfers.empty() && m_transfers.front().bytesPerSecond >= 1) return m_transfers.front().bytesPerSecond;
    return m_preferences.downloadSpeed() >= 1 ? m_preferences.downloadSpeed() : kGuessedSpeed;
}

double ModelLibrary::secondsToDownload(const std::vector<std::string>& names) const {
    std::set<std::string> wanted(names.begin(), names.end());
    std::vector<std::string> line;
    for (const Transfer& transfer : m_transfers) {
        if (wanted.empty()) break;
        wanted.erase(line.emplace_back(transfer.name));
    }
    line.insert(line.end(), wanted.begin(), wanted.end());
    return static_cast<double>(bytesToDownload(line)) / downloadSpeed();
}

void ModelLibrary::setEdition(const QString& name) {
    m_preferences.setEdition(name);
    Q_EMIT changed();
}

void ModelLibrary::setDownloadFolder(const fs::path& folder) {
    chooseDownloadFolder(folder);
    refresh();
}

void ModelLibrary::download(const std::string& name) {
    if (std::ranges::count(m_transfers, name, &Transfer::name) > 0) return;
    m_failures.erase(name);
    m_transfers.push_back({name});
    startNext();
}

void ModelLibrary::pause(const std::string& name) {
    if (!m_transfers.empty() && m_transfers.front().name == name) {
        m_download.reset();
        // A small download ends before it has shown the line's speed.
        constexpr std::int64_t kTellingBytes = 500'000'000;
        if (m_transfers.front().doneBytes >= kTellingBytes) m_preferences.setDownloadSpeed(downloadSpeed());
        // The listing does not know yet what has arrived.
        if (m_transfers.front().doneBytes > 0 && !m_listing.releases.empty()) refresh();
    }
    std::erase_if(m_transfers, [&](const Transfer& transfer) { return transfer.name == name; });
    startNext();
}

std::optional<Message> ModelLibrary::failureOf(const std::string& name) const {
    return m_failures.contains(name) ? std::optional(m_failures.at(name)) : std::nullopt;
}

void ModelLibrary::startNext() {
    if (!m_download && !m_transfers.empty()) {
        const char* hub = m_preferences.downloadsFromModelScope() ? "modelscope" : "huggingface";
        // The next download of this model needs its lock.
        EngineCall call{
            .command = "download",
            .arguments = {"--events", "--from", hub, "--", QString::fromStdString(m_transfers.front().name)},
            .needsTimeToStop = true};
        // The queue keeper has no listing, and the engine ignores an edition where a model has none.
        const ReleaseInfo* release = findRelease(m_transfers.front().name);
        const bool mayHaveEditions = release != nullptr ? !release->editions.empty() : m_listing.releases.empty();
        if (mayHaveEditions && !m_preferences.edition().isEmpty())
            call.arguments.prepend("--edition=" + m_preferences.edition());
        if (!m_preferences.mirror().isEmpty()) call.environment.insert("HF_ENDPOINT", m_preferences.mirror());
        m_download = m_host.start(call, {[this](const Json& line) { noteProgress(line); },
                                         [this](const EngineAnswer<Json>& answer) { finish(answer.error); }});
    }
    Q_EMIT changed();
}

void ModelLibrary::noteProgress(const Json& line) {
    const std::optional<TimedEvent> timed = parseEvent(line);
    const auto* progress = timed ? std::get_if<PhaseProgress>(&timed->event) : nullptr;
    if (progress == nullptr) return;
    Transfer& transfer = m_transfers.front();
    transfer = {transfer.name, progress->done, progress->total, progress->bytesPerSecond.value_or(0)};
    Q_EMIT progressed();
}

void ModelLibrary::finish(const std::optional<Message>& failure) {
    const std::string name = m_transfers.front().name;
    if (failure) m_failures[name] = *failure;
    pause(name);
    if (failure) return;
    refresh();
    Q_EMIT downloaded(name);
}

}  // namespace danlu
