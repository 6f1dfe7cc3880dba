#pragma once

#include <cstdint>
#include <string>

#include "dataset/item.h"

namespace danlu {

/// The few kinds by which problems are counted and filtered.
enum class ProblemKind : std::uint8_t {
    File,
    Row,
    NoCaption,
    LongCaption,
    Duplicate,
    Hdr,
    Trim,
    NoBucket,
    Excluded,
    OtherMedium,
    NoTranscript,
    LongTranscript,
    Unchecked,
    TooLong,
    TooShort,
    Silence,
    Clipping,
    LowRate,
    Digits,
    Encoding,
    CaptionForm,
    DamagedMarks,
    MostlyUnused,
    Enlarged,
    Stutter,
    Bars,
    Interlaced,
    Profile,
    NoSpeech,
    Blurred,
    Frozen,
    Dark,
    NearDuplicate,
    Mask,
    Sound
};

ProblemKind kindOf(const Message& problem);
/// Its key in reports, such as "no_caption".
std::string nameOf(ProblemKind kind);
Message labelOf(ProblemKind kind);
bool hasProblem(const DatasetItem& item, ProblemKind kind);
/// Whether a recording or text still trains with it.
bool isMereFlag(const Message& problem);
/// Whether it has a problem, and has not been dealt with by excluding it.
bool needsAttention(const DatasetItem& item);

}  // namespace danlu
