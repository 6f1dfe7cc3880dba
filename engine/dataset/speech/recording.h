#pragma once

#include "dataset/file_memo.h"
#include "dataset/item.h"
#include "dataset/media/range_decoder.h"

namespace danlu {

/// The speech tokenizers listen at this rate, so a lower one lacks sounds that they expect.
inline constexpr int kLeastGoodSampleRate = 16'000;

struct RecordingFacts {
    int rate = 0;
    int channels = 0;
    double seconds = 0;
    std::size_t contentHash = 0;
    double clipped = 0;
    bool isSilent = false;
    double longestPause = 0;
};

/// Decodes all of the item, unless the memo knows it. Throws InputError.
RecordingFacts probeRecording(const DatasetItem& item, FileMemo& memo, RangeDecoder& decoder);

/// What is wrong with the item's sound.
std::vector<Message> problemsOfRecording(const DatasetItem& item, const RecordingFacts& facts);

}  // namespace danlu
