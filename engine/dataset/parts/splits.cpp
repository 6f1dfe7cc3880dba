#include "dataset/parts/splits.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"
#include "dataset/marks.h"
#include "dataset/parts/part_marks.h"
#include "dataset/parts/splits_file.h"
#include "dataset/parts/subtitles.h"
#include "dataset/problems.h"
#include "dataset/sound/sound.h"

namespace danlu {
namespace {

bool isMissingText(const Message& problem) {
    return kindOf(problem) == ProblemKind::NoCaption || kindOf(problem) == ProblemKind::NoTranscript;
}

/// A scene without a caption of its own trains with its video's.
void settleCaption(DatasetItem& scene, const DatasetItem& whole) {
    if (!scene.caption.empty()) return;
    if (whole.problems.empty() && !whole.caption.empty()) {
        scene.defaultCaption = whole.caption;
        scene.furtherCaptions = whole.furtherCaptions;
    } else {
        scene.problems.push_back(Message{"scene_caption_missing", {{"path", labelOf(scene)}}});
    }
}

void settleTranscript(DatasetItem& item, const FilePart& part) {
    if (item.caption.empty()) {
        item.problems.push_back(Message{"part_transcript_missing", {{"path", labelOf(item)}}});
    } else if (!part.isChecked && !part.draft) {
        item.problems.push_back(Message{"part_unchecked", {{"path", labelOf(item)}}});
    }
}

/// Finds the parts of a dataset's items, reading each folder once.
class PartFinder {
public:
    PartFinder(Dataset& dataset, const Reading& reading) : m_dataset(&dataset), m_reading(&reading) {}

    /// None if the item stays whole.
    std::vector<FilePart> partsOf(DatasetItem& item) {
        if (item.path.empty() || mediaKind(item.path) == MediaKind::Image) return {};
        Folder& folder = folderOf(item);
        const auto& current = folder.splits.current;
        const auto found = current.empty() ? current.end() : current.find(splitNameOf(item));
        if (found == current.end()) return folder.isDamaged ? std::vector<FilePart>() : cuesOf(item, folder);
        const Split& split = found->second;
        if (split.bytes == sizeOnDisk(item.path) && split.transcript.value_or(item.caption) == item.caption) {
            noteNewerSubtitles(item, split, folder);
            return split.parts;
        }
        m_dataset->notes.push_back(Message{"split_outdated", {{"path", labelOf(item)}}});
        return split.bytes == sizeOnDisk(item.path) ? std::vector<FilePart>() : cuesOf(item, folder);
    }

    void addNotes() const {
        noteFiles(m_dataset->notes, Message{"subtitles_followed"}, m_followed);
        noteFiles(m_dataset->notes, Message{"subtitles_passed_over"}, m_passedOver);
        noteFiles(m_dataset->notes, Message{"splits_orphaned"}, m_orphans);
    }

private:
    struct Folder {
        Splits splits;
        bool isDamaged = false;
        std::optional<SubtitleFinder> subtitles;
    };

    Folder& folderOf(const DatasetItem& item) {
        const fs::path path = item.path.parent_path();
        const auto [entry, isNew] = m_folders.try_emplace(path.native());
        Folder& folder = entry->second;
        if (!isNew) return folder;
        try {
            folder.splits = Splits::parse(readIfThere(path / kSplitsFileName), path / kSplitsFileName);
        } catch (const InputError& error) {
            m_dataset->notes.push_back(error.message());
            folder.isDamaged = true;
        }
        for (const auto& [name, split] : folder.splits.current) {
            std::error_code ignored;
            if (name.find_first_of("\\@") == std::string::npos && !fs::exists(path / name, ignored))
                m_orphans.emplace_back(name);
        }
        return folder;
    }

    /// A video's subtitles say what is heard rather than what is seen, and run across its cuts, so they are not used.
    [[nodiscard]] std::optional<fs::path> subtitlesFor(const DatasetItem& item, Folder& folder) const {
        if (item.segment || m_dataset->medium() != Medium::Voice) return std::nullopt;
        if (!folder.subtitles) folder.subtitles = SubtitleFinder::in(item.path.parent_path());
        return folder.subtitles->of(item.path);
    }

    /// An item that has a text keeps it, unless it is too long to train whole.
    std::vector<FilePart> cuesOf(DatasetItem& item, Folder& folder) {
        const bool lacksText = std::ranges::any_of(item.problems, isMissingText);
        const std::optional<fs::path> file = subtitlesFor(item, folder);
        if (!file) return {};
        try {
            std::vector<FilePart> cues = readSubtitles(*file, m_reading->encoding);
            if (!lacksText && cues.back().toSeconds <= kLongestRecordingSeconds) return {};
            m_followed.push_back(*file);
            return cues;
        } catch (const InputError& error) {
            std::vector<Message>& list = lacksText ? item.problems : m_dataset->notes;
            list.insert(list.begin(), error.message());
            return {};
        }
    }

    void noteNewerSubtitles(const DatasetItem& item, const Split& split, Folder& folder) try {
        const std::optional<fs::path> file = subtitlesFor(item, folder);
        std::error_code ignored;
        if (!file || fs::last_write_time(*file, ignored) <= fs::last_write_time(splitsFileBeside(item.path), ignored))
            return;
        if (subtitlesOf(readSubtitles(*file, m_reading->encoding), SubtitleFormat::Srt) !=
            subtitlesOf(split.parts, SubtitleFormat::Srt)) {
            m_passedOver.push_back(*file);
        }
    } catch (const InputError& error) {
        m_dataset->notes.push_back(error.message());
    }

    Dataset* m_dataset;
    const Reading* m_reading;
    std::map<std::string, Folder> m_folders;
    std::vector<fs::path> m_followed;
    std::vector<fs::path> m_passedOver;
    std::vector<fs::path> m_orphans;
};

/// Brings a model's parts into order, and ends each where the next begins.
void tidyParts(std::vector<FilePart>& parts) {
    std::erase_if(parts, [](const FilePart& part) { return !(part.fromSeconds >= 0 && part.seconds() > 0); });
    std::multimap<double, FilePart> ordered;
    for (const FilePart& part : parts) ordered.emplace(part.fromSeconds, part);
    std::vector<FilePart> tidy;
    for (auto& [from, part] : ordered) {
        part.text = asSaved(Json::parse(toLine(part.text)).get<std::string>());
        if (!tidy.empty() && tidy.back().fromSeconds == part.fromSeconds) {
            tidy.back().text = joinTexts(tidy.back().text, part.text);
            tidy.back().toSeconds = std::max(tidy.back().toSeconds, part.toSeconds);
            continue;
        }
        if (!tidy.empty()) tidy.back().toSeconds = std::min(tidy.back().toSeconds, part.fromSeconds);
        tidy.push_back(std::move(part));
    }
    parts = std::move(tidy);
}

}  // namespace

void applySplits(Dataset& dataset, const Reading& reading) {
    PartFinder finder(dataset, reading);
    std::vector<DatasetItem> items;
    for (DatasetItem& whole : dataset.items) {
        const std::vector<FilePart> parts = finder.partsOf(whole);
        // A part's row counts within its split, so it holds while other files are split or joined.
        int row = 0;
        for (const FilePart& part : parts) {
            DatasetItem& item = items.emplace_back(itemOfPart(whole, part, row++));
            std::ranges::copy_if(whole.problems, std::back_inserter(item.problems),
                                 [](const Message& problem) { return kindOf(problem) == ProblemKind::Row; });
            dataset.medium() == Medium::Voice ? settleTranscript(item, part) : settleCaption(item, whole);
        }
        if (parts.empty()) items.push_back(std::move(whole));
        checkItemCount(items.size(), dataset.path);
    }
    dataset.items = std::move(items);
    finder.addNotes();
}

bool isPartOfSplit(const DatasetItem& item) {
    return item.captionPlace.file.native().ends_with(kSplitsFileName);
}

bool needsSplitting(const DatasetItem& item) {
    return hasProblem(item, ProblemKind::TooLong) && !item.marks.excluded && !isPartOfSplit(item);
}

DatasetItem itemOfPart(const DatasetItem& whole, const FilePart& part, int row) {
    return {.path = whole.path,
            .caption = asSaved(part.text),
            .captionPlace = {splitsFileBeside(whole.path), row, splitNameOf(whole)},
            .settings = whole.settings,
            .segment = part.range(),
            .speaker = whole.speaker,
            .folderRepeats = whole.folderRepeats,
            .draft = part.draft,
            .sceneWithinBars = part.withinBars};
}

std::vector<FileChange> changesToSetParts(const DatasetItem& recording, std::vector<FilePart> parts, bool replaces,
                                          const std::string& encoding) {
    tidyParts(parts);
    if (parts.empty()) return {};
    SplitsEdit edit(encoding);
    Splits& splits = edit.beside(recording.path);
    const std::string name = splitNameOf(recording);
    Split earlier{.bytes = sizeOnDisk(recording.path)};
    if (isPartOfSplit(recording)) {
        earlier = edit.splitFor(recording);
    } else {
        splits.retire(name);
        splits.restoreKept(name, earlier);
    }
    std::vector<FilePart> own;
    std::ranges::copy_if(earlier.parts, std::back_inserter(own), &FilePart::holdsUsersText);
    Split& split = splits.current[name] = {.bytes = earlier.bytes,
                                           .parts = replaces ? std::move(parts) : withPartsKept(std::move(parts), own)};
    // Where the model only placed the user's own words, a later correction of them must be noticed.
    if (!replaces && isPartOfSplit(recording)) split.transcript = earlier.transcript;
    if (!replaces && !isPartOfSplit(recording) && !recording.caption.empty()) split.transcript = recording.caption;
    // A second drafting keeps what the first replaced, and what the user has written since.
    split.replaced = earlier.replaced ? withPartsKept(*earlier.replaced, own) : earlier.parts;

    std::vector<FileChange> changes = edit.changes();
    const std::vector<FilePart> none;
    std::ranges::move(
        changesFor(marksAfterCutting(recording, isPartOfSplit(recording) ? earlier.parts : none, split.parts)),
        std::back_inserter(changes));
    return changes;
}

std::vector<FileChange> changesToJoin(std::span<const DatasetItem> parts) {
    SplitsEdit edit;
    for (const DatasetItem& part : parts) {
        if (isPartOfSplit(part)) edit.beside(part.path).retire(part.captionPlace.name);
    }
    return edit.changes();
}

std::string editedSplits(const fs::path& file, const FileBytes& bytes, std::span<const CaptionEdit* const> edits,
                         const std::string& encoding) {
    Splits all = Splits::parse(bytes, file);
    for (const CaptionEdit* edit : edits) {
        std::vector<FilePart>& parts = all.toEdit(edit->place.name, file.parent_path(), encoding).parts;
        const int index = edit->place.row;
        if (index < 0 || index >= std::ssize(parts) || asSaved(parts[index].text) != edit->before)
            throw InputError("edit_overtaken", {{"path", file.string()}});
        parts[index].text = asSaved(edit->after);
        parts[index].isChecked = true;
        parts[index].draft.reset();
    }
    return all.written().value_or("");
}

}  // namespace danlu
