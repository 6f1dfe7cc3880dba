#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/limits.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/recordings.h"

namespace danlu {
namespace {

/// The first word, which is then taken from `rest`.
std::string_view takeWord(std::string_view& rest) {
    rest = trimmed(rest);
    std::size_t end = std::min(rest.find_first_of(" \t"), rest.size());
    for (const std::string_view blank : {"\u3000", "\u00A0"}) end = std::min(end, rest.substr(0, end).find(blank));
    const std::string_view word = rest.substr(0, end);
    rest = trimmed(rest.substr(end));
    return word;
}

/// One of the folder's files, by id. It may be absent.
class KaldiFile {
public:
    KaldiFile(fs::path file, const std::string& encoding) : m_file(std::move(file)) {
        std::error_code ignored;
        if (fs::exists(m_file, ignored)) m_text = readText(m_file, kMostManifestBytes, encoding);
        m_rows = parseKaldi(m_text, m_file);
        for (const Row& row : m_rows) {
            if (!m_byId.try_emplace(row.path, &row).second) m_repeated.insert(row.path);
        }
    }
    KaldiFile(const KaldiFile&) = delete;
    KaldiFile& operator=(const KaldiFile&) = delete;

    [[nodiscard]] const fs::path& file() const { return m_file; }
    [[nodiscard]] const std::vector<Row>& rows() const { return m_rows; }

    /// Throws InputError if the id stands twice.
    [[nodiscard]] std::string_view valueOf(std::string_view id) const {
        if (m_repeated.contains(id)) throw InputError("row_id_twice", {{"path", m_file.string()}, {"id", id}});
        const auto found = m_byId.find(id);
        return found == m_byId.end() ? std::string_view() : found->second->written;
    }

private:
    fs::path m_file;
    std::string m_text;
    std::vector<Row> m_rows;
    std::unordered_map<std::string_view, const Row*> m_byId;
    std::unordered_set<std::string_view> m_repeated;
};

class KaldiFolder {
public:
    KaldiFolder(const fs::path& manifest, const std::string& encoding)
        : m_recordings(manifest, encoding),
          m_segments(manifest.parent_path() / "segments", encoding),
          m_transcripts(manifest.parent_path() / "text", encoding),
          m_speakers(manifest.parent_path() / "utt2spk", encoding),
          m_finder(manifest.parent_path()) {}

    Dataset list() {
        Dataset dataset{.format = "kaldi"};
        std::unordered_set<std::string_view> used;
        std::vector<std::string> written;
        for (const Row& row : (isSegmented() ? m_segments : m_recordings).rows()) {
            used.insert(row.path);
            written.emplace_back();
            const CaptionPlace place{m_transcripts.file(), static_cast<int>(dataset.items.size()), row.path};
            DatasetItem& item = dataset.items.emplace_back(DatasetItem{.captionPlace = place});
            try {
                const std::string_view recording = isSegmented() ? readSegment(item, row) : row.path;
                item.path = findRecording(recording);
                written.back() = m_recordings.valueOf(recording);
                item.speaker = m_speakers.valueOf(row.path);
                item.caption = transcriptOf(row.path);
            } catch (const InputError& error) {
                item.problems.push_back(error.message());
            }
        }
        leaveOutNamesakes(dataset, written);
        const auto unused =
            std::ranges::count_if(m_transcripts.rows(), [&](const Row& row) { return !used.contains(row.path); });
        if (unused > 0) {
            dataset.notes.push_back(
                Message{"kaldi_transcripts_unused", {{"path", m_transcripts.file().string()}, {"count", unused}}});
        }
        return dataset;
    }

private:
    [[nodiscard]] bool isSegmented() const { return !m_segments.rows().empty(); }

    /// Gives the item its range, and returns the id of its recording.
    std::string_view readSegment(DatasetItem& item, const Row& row) const {
        std::string_view rest = m_segments.valueOf(row.path);
        const std::string_view recording = takeWord(rest);
        const auto takeSeconds = [&] {
            const std::string_view word = takeWord(rest);
            double seconds = NAN;
            return std::from_chars(word.begin(), word.end(), seconds).ptr == word.end() ? seconds : NAN;
        };
        const double from = takeSeconds();
        const double to = takeSeconds();
        constexpr double kLatestSeconds = 1e6;
        if (!(from >= 0 && to > from && to < kLatestSeconds)) {
            throw InputError("row_segment_invalid", {{"path", m_segments.file().string()}, {"row", row.number}});
        }
        item.segment = TimeRange{from, to - from};
        return recording;
    }

    fs::path findRecording(std::string_view id) {
        const std::string_view written = m_recordings.valueOf(id);
        const Json where{{"path", m_recordings.file().string()}, {"id", id}};
        if (written.empty()) throw InputError("row_recording_missing", where);
        if (written.ends_with('|')) throw InputError("row_is_command", where);
        return m_finder.resolve(written);
    }

    [[nodiscard]] std::string_view transcriptOf(std::string_view id) const {
        const std::string_view transcript = m_transcripts.valueOf(id);
        const Json where{{"path", m_transcripts.file().string()}, {"id", id}, {"limit", kMostCaptionBytes}};
        if (transcript.empty()) throw InputError("kaldi_transcript_missing", where);
        if (std::ssize(transcript) > kMostCaptionBytes) throw InputError("row_transcript_too_long", where);
        return transcript;
    }

    KaldiFile m_recordings;
    KaldiFile m_segments;
    KaldiFile m_transcripts;
    KaldiFile m_speakers;
    RecordingFinder m_finder;
};

}  // namespace

std::vector<Row> parseKaldi(std::string_view text, const fs::path& file) {
    std::vector<Row> rows;
    for (const Line& line : linesOf(text, file)) {
        std::string_view value = line.text;
        const std::string_view id = takeWord(value);
        rows.push_back({.number = line.number, .path = std::string(id), .written = value});
    }
    return rows;
}

Dataset listKaldi(const fs::path& manifest, const std::string& encoding) {
    return asRecordings(KaldiFolder(manifest, encoding).list(), manifest.parent_path());
}

std::optional<fs::path> kaldiListOf(const fs::path& file) {
    if (extensionOf(file) == ".scp") return file;
    const fs::path name = file.filename();
    const fs::path list = file.parent_path() / "wav.scp";
    std::error_code ignored;
    const bool belongs = name == "text" || name == "utt2spk" || name == "spk2utt" || name == "segments";
    return belongs && fs::exists(list, ignored) ? std::optional(list) : std::nullopt;
}

}  // namespace danlu
