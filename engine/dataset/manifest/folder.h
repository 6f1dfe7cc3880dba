#pragma once

#include <span>

#include "dataset/dataset.h"

namespace danlu {

enum class MediaKind : std::uint8_t { None, Clip, Image, Unsupported, Recording };

/// By extension.
MediaKind mediaKind(const fs::path& file);
/// A clip or an image, even of a kind that cannot be decoded.
bool isVisual(const fs::path& file);
bool isRecording(const fs::path& file);

std::vector<fs::path> filesWhere(std::span<const fs::path> files, bool (*isWanted)(const fs::path&));

/// The files in and below a folder, sorted with clip2 before clip10. Hidden ones and a job's own files are left
/// out, and links are followed. A folder below that cannot be read adds to `notes`.
std::vector<fs::path> listFiles(const fs::path& folder, std::vector<Message>& notes);

/// The clips and images among `files`, each with the caption in the file of the same stem. `encoding` is as for
/// readText.
Dataset pairSidecars(std::span<const fs::path> files, const std::string& encoding,
                     const std::vector<std::string_view>& extensions = {".txt", ".caption"});

/// Adds a note with the count of the files and their first few names, unless there are none.
void noteFiles(std::vector<Message>& notes, Message note, std::span<const fs::path> files);

/// The first few names, as an argument for a note.
Json someNames(std::span<const fs::path> files);

}  // namespace danlu
