#include "remote/mirror/sender.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "dataset/file_memo.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

constexpr std::int64_t kPieceBytes = 256 << 10;
/// Twice what ssh keeps in flight. More would only hold up the other requests on a slow line.
constexpr std::int64_t kBytesInFlight = 4 << 20;
/// A piece counts as this much more, so that small files too are in flight in bounded numbers.
constexpr std::int64_t kPieceOverhead = 1 << 10;
/// Such a file is a model's, which jobs with other datasets send too.
constexpr std::int64_t kOwnMemoBytes = 256 << 20;

struct PieceInFlight {
    std::future<std::optional<Frame>> answer;
    std::int64_t bytes = 0;
};

}  // namespace

Manifest Sender::manifestOf(const std::vector<PortableFile>& files, const fs::path& memoName) const {
    constexpr const char* kQuestion = "contents-xxh3";
    TransferProgress progress{Transfer::Checking};
    for (const PortableFile& file : files) progress.totalBytes += file.bytes;
    FileMemo memo(memoName, kQuestion);
    Manifest manifest;
    manifest.reserve(files.size());
    for (const PortableFile& file : files) {
        if (file.source.empty()) {
            manifest.push_back({file.name, std::ssize(file.text), Checksum::of(file.text)});
            continue;
        }
        const std::int64_t before = progress.doneBytes;
        const auto read = [&]() -> Json {
            return Checksum::ofFile(file.source, [&](std::int64_t bytes) {
                progress.doneBytes += bytes;
                m_report(progress);
            });
        };
        ManifestEntry entry{.name = file.name, .bytes = sizeOf(file.source), .modified = modifiedAt(file.source)};
        entry.checksum = entry.bytes > kOwnMemoBytes ? FileMemo(file.source, kQuestion).recall(file.source, read)
                                                     : memo.recall(file.source, read);
        manifest.push_back(std::move(entry));
        progress.doneBytes = before + file.bytes;
        m_report(progress);
    }
    return manifest;
}

void Sender::sendMissing(const Manifest& manifest, const std::vector<PortableFile>& files) {
    const Frame offer = m_client->call({{{"op", "offer"}}, encodeManifest(manifest)}, m_stop);
    const auto missing = offer.header.at("missing").get<std::map<std::size_t, std::int64_t>>();
    TransferProgress progress{Transfer::Sending};
    for (const auto& [index, arrived] : missing) {
        // The other machine chooses among the files that were offered, and cannot name any other.
        if (index >= manifest.size() || arrived < 0 || arrived > manifest[index].bytes)
            throw Error("remote.bad_answer");
        progress.totalBytes += manifest[index].bytes;
        progress.doneBytes += arrived;
    }
    std::deque<PieceInFlight> inFlight;
    std::int64_t load = 0;
    const auto awaitUntil = [&](std::int64_t mostLoad) {
        for (m_report(progress); load > mostLoad; m_report(progress)) {
            Client::await(std::move(inFlight.front().answer), m_stop);
            progress.doneBytes += inFlight.front().bytes;
            load -= inFlight.front().bytes + kPieceOverhead;
            inFlight.pop_front();
        }
    };
    for (auto [index, offset] : missing) {
        const ManifestEntry& entry = manifest[index];
        const PortableFile& file = files[index];
        do {
            const std::int64_t count = std::min(kPieceBytes, entry.bytes - offset);
            std::string piece =
                file.source.empty() ? file.text.substr(offset, count) : readSlice(file.source, offset, count);
            if (std::ssize(piece) != count) throw Error("remote.send_again");
            Json header{{"op", "put"}, {"checksum", entry.checksum}, {"bytes", entry.bytes}, {"offset", offset}};
            inFlight.push_back({m_client->ask({std::move(header), std::move(piece)}), count});
            load += count + kPieceOverhead;
            offset += count;
            awaitUntil(kBytesInFlight);
        } while (offset < entry.bytes);
    }
    awaitUntil(0);
}

std::string Sender::sendInputs(const std::vector<PortableFile>& files, const fs::path& dataset) {
    const Manifest manifest = manifestOf(files, dataset);
    std::string set = Checksum::of(encodeManifest(manifest));
    if (m_client->call({{{"op", "has_set"}, {"set", set}}}, m_stop).header.at("present") == true) return set;
    sendMissing(manifest, files);
    m_client->call({{{"op", "keep_set"}}, encodeManifest(manifest)}, m_stop);
    return set;
}

void Sender::sendProgress(const std::string& job, const std::vector<PortableFile>& files, const fs::path& jobFolder) {
    if (files.empty()) return;
    const Manifest manifest = manifestOf(files, jobFolder);
    sendMissing(manifest, files);
    m_client->call({{{"op", "keep_progress"}, {"job", job}}, encodeManifest(manifest)}, m_stop);
}

}  // namespace danlu::remote
