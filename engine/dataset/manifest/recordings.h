#pragma once

#include <span>

#include "dataset/dataset.h"
#include "dataset/manifest/path_resolver.h"
#include "dataset/manifest/rows.h"

namespace danlu {

/// Finds the recordings that a list names, by a path or by a bare id such as LJSpeech's.
class RecordingFinder {
public:
    explicit RecordingFinder(const fs::path& folder);

    /// If nothing is found, where it was expected.
    fs::path resolve(std::string_view written);

private:
    std::optional<fs::path> findName(const std::string& name);

    fs::path m_folder;
    /// The list's folder and those above it, where Kaldi's and GPT-SoVITS' paths start.
    std::vector<PathResolver> m_roots;
};

/// Whether the rows are of recordings rather than of clips and images.
bool namesRecordings(const Table& table, const fs::path& folder);

/// The recordings among `files`, each with the transcript in the file of the same stem.
Dataset pairTranscripts(std::span<const fs::path> files, const fs::path& folder, const std::string& encoding);

/// Makes it a dataset of recordings: gives each a speaker, and words its problems to suit.
Dataset asRecordings(Dataset dataset, const fs::path& folder);

/// A Kaldi data folder, by its wav.scp. Throws InputError.
Dataset listKaldi(const fs::path& manifest, const std::string& encoding);
/// The wav.scp that a file of a Kaldi data folder belongs to, or nothing.
std::optional<fs::path> kaldiListOf(const fs::path& file);

}  // namespace danlu
