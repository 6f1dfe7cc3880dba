#pragma once

#include "dataset/dataset.h"
#include "dataset/manifest/rows.h"

namespace danlu {

// These list what a dataset names, without opening any clip. An item has a path, and a caption or a problem.
// `encoding` is as for readText.

/// Recognises the format of a folder or a file. Throws InputError.
Dataset listDataset(const fs::path& path, const FirstItemsCallback& onFirstItems = {}, const Reading& reading = {});

/// CSV, JSON or JSONL. `mediaFolder` is where its relative paths start.
Dataset listTable(const fs::path& manifest, const fs::path& mediaFolder, const std::string& encoding);
Dataset listParsedTable(Table table, const fs::path& manifest, const fs::path& mediaFolder);
/// FastVideo's merge.txt.
Dataset listMerge(const fs::path& manifest, const std::string& encoding);
/// musubi-tuner's TOML.
Dataset listMusubi(const fs::path& manifest, const std::string& encoding);

/// After a move, ann/1.wav and bo/1.wav may both be found as 1.wav. This gives a problem to each such item whose path,
/// as `written` in its list, names another folder than the file's.
void leaveOutNamesakes(Dataset& dataset, std::span<const std::string> written);

/// Moves the items and notes of `part` to the end of `whole`.
void append(Dataset& whole, Dataset part, const fs::path& manifest);

/// Throws InputError if `count` items are more than a dataset may have.
void checkItemCount(std::size_t count, const fs::path& path);

}  // namespace danlu
