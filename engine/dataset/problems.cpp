#include "dataset/problems.h"

#include <algorithm>
#include <map>

namespace danlu {
namespace {

struct KindEntry {
    ProblemKind kind;
    std::string name;
    std::vector<std::string> codes;
};

/// The kinds are finer than the messages' categories, so each lists its messages. Encoding takes its whole category,
/// and File takes what is left.
const std::vector<KindEntry>& problemKinds() {
    using enum ProblemKind;
    static const std::vector<KindEntry> entries{
        {File, "file"},
        {Row, "row", {"row_namesake",           "row_quote_open",       "row_too_wide",     "row_not_json",
                      "row_path_missing",       "row_too_narrow",       "row_id_twice",     "row_recording_missing",
                      "row_is_command",         "row_segment_invalid",  "row_not_object",   "row_keys_unknown",
                      "row_not_text",           "row_role_missing",     "row_role_unknown", "row_reply_missing",
                      "row_text_empty",         "row_question_missing", "row_disliked",     "row_all_masked",
                      "row_weight_unsupported", "row_question_learnt",  "row_reply_twice",  "row_has_media",
                      "row_has_tools",          "row_needs_field",      "row_test_split"}},
        {NoCaption,
         "no_caption",
         {"caption_file_missing", "caption_file_empty", "row_caption_missing", "caption_unread",
          "caption_is_blank_value", "scene_caption_missing"}},
        {LongCaption, "long_caption", {"caption_past_limit", "row_caption_too_long"}},
        {Duplicate,
         "duplicate",
         {"media_duplicate", "media_repeated", "recording_duplicate", "recording_repeated", "text_repeated"}},
        {Hdr, "hdr", {"media_hdr"}},
        {Trim, "trim", {"trim_leaves_nothing", "crop_leaves_nothing", "scene_past_end"}},
        {NoBucket,
         "no_bucket",
         {"no_bucket_for_pictures", "no_bucket_for_clips", "no_bucket_so_small", "no_bucket_so_short",
          "no_bucket_keeps"}},
        {Excluded, "excluded", {"item_excluded"}},
        {OtherMedium, "other_medium", {"dataset_other_medium", "clip_among_stills"}},
        {NoTranscript,
         "no_transcript",
         {"transcript_file_missing", "transcript_file_empty", "row_transcript_missing", "kaldi_transcript_missing",
          "part_transcript_missing"}},
        {LongTranscript, "long_transcript", {"transcript_past_limit", "row_transcript_too_long"}},
        {Unchecked, "unchecked", {"part_unchecked"}},
        {TooLong, "too_long", {"recording_too_long"}},
        {TooShort, "too_short", {"recording_too_short"}},
        {Silence, "silence", {"recording_silent", "recording_long_pause"}},
        {Clipping, "clipping", {"recording_clipped"}},
        {LowRate, "low_rate", {"recording_low_rate"}},
        {Digits, "digits", {"transcript_has_digits"}},
        {Encoding, "encoding"},
        {CaptionForm,
         "caption_form",
         {"caption_is_printed_value", "caption_has_residue", "caption_is_garbled", "caption_has_placeholder",
          "dialogue_in_windows"}},
        {DamagedMarks, "damaged_marks", {"marks_damaged", "marks_newer"}},
        {MostlyUnused, "mostly_unused", {"media_mostly_unused"}},
        {Enlarged, "enlarged", {"media_enlarged"}},
        {Stutter, "stutter", {"media_stutters", "media_stutters_beside_sound"}},
        {Bars, "bars", {"media_has_bars"}},
        {Interlaced, "interlaced", {"media_interlaced"}},
        {Profile, "profile", {"media_profile_lost"}},
        {NoSpeech, "no_speech", {"draft_no_speech"}},
        {Blurred, "blurred", {"media_blurred"}},
        {Frozen, "frozen", {"media_frozen"}},
        {Dark, "dark", {"media_dark"}},
        {NearDuplicate, "near_duplicate", {"media_nearly_repeated"}},
        {Mask,
         "mask",
         {"mask_unreadable", "mask_wrong_size", "mask_wrong_length", "mask_scaled", "mask_black",
          "mask_no_transparency"}},
        {Sound, "sound", {"clip_sound_unread"}}};
    return entries;
}

}  // namespace

ProblemKind kindOf(const Message& problem) {
    static const auto kKindsByCode = [] {
        std::map<std::string, ProblemKind> kinds;
        for (const KindEntry& entry : problemKinds()) {
            for (const std::string& code : entry.codes) kinds[code] = entry.kind;
        }
        return kinds;
    }();
    if (const auto found = kKindsByCode.find(problem.code); found != kKindsByCode.end()) return found->second;
    return problem.category() == MessageCategory::Encoding ? ProblemKind::Encoding : ProblemKind::File;
}

std::string nameOf(ProblemKind kind) {
    return std::ranges::find(problemKinds(), kind, &KindEntry::kind)->name;
}

Message labelOf(ProblemKind kind) {
    return {"problem." + nameOf(kind)};
}

bool hasProblem(const DatasetItem& item, ProblemKind kind) {
    return std::ranges::count(item.problems, kind, kindOf) > 0;
}

bool isMereFlag(const Message& problem) {
    using enum ProblemKind;
    const ProblemKind kind = kindOf(problem);
    return kind == Unchecked || kind == Clipping || kind == LowRate || problem.code == "recording_long_pause";
}

bool needsAttention(const DatasetItem& item) {
    return !item.problems.empty() && !item.marks.excluded;
}

}  // namespace danlu
