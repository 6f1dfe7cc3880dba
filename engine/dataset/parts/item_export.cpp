#include "dataset/parts/item_export.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/buckets/cutting.h"
#include "dataset/buckets/windows.h"
#include "dataset/edit/file_change.h"
#include "dataset/item_name.h"
#include "dataset/masks/mask_files.h"
#include "dataset/masks/mask_reader.h"
#include "dataset/media/frame_reader.h"
#include "dataset/media/range_decoder.h"
#include "dataset/media/video_writer.h"
#include "dataset/problems.h"
#include "dataset/sound/soundtrack.h"

namespace danlu {
namespace {

struct ExportCancelled {};

/// Gives each export a name of its own, in the same subfolder as its source, since folders name speakers and repeats.
class ExportNames {
public:
    ExportNames(const Dataset& dataset, fs::path folder, bool mayBeInside) : m_folder(std::move(folder)) {
        std::error_code ignored;
        m_root = fs::absolute(dataset.path, ignored).lexically_normal();
        const bool isFolder = fs::is_directory(m_root, ignored);
        if (!isFolder) m_root = m_root.parent_path();
        if (dataset.medium() == Medium::Text) throw InputError("export_of_texts");
        if (isFolder && !mayBeInside &&
            isBelow(fs::weakly_canonical(fs::absolute(m_folder), ignored), fs::canonical(m_root, ignored)))
            throw InputError("export_inside_dataset", {{"path", m_folder.string()}});
        makeFolder(m_folder);
    }

    /// Without an extension.
    std::string stemFor(const fs::path& source, const std::string& ending) {
        const fs::path below = isBelow(source, m_root) ? source.lexically_relative(m_root) : source.filename();
        const std::string stem = (m_folder / below).replace_extension().native() + ending;
        std::string unique = stem;
        for (int number = 2; !m_taken.insert(lowerCase(unique)).second; ++number)
            unique = stem + "_" + std::to_string(number);
        return unique;
    }

private:
    static bool isBelow(const fs::path& path, const fs::path& folder) {
        const fs::path relative = path.lexically_relative(folder);
        return !relative.empty() && *relative.begin() != "..";
    }

    fs::path m_folder;
    fs::path m_root;
    std::set<std::string> m_taken;
};

bool isExported(const DatasetItem& item) {
    return !item.path.empty() && !item.marks.excluded && !hasProblem(item, ProblemKind::DamagedMarks);
}

/// Returns false if the file was there already.
bool writeNew(const fs::path& file, const std::function<void()>& write) {
    std::error_code ignored;
    if (fs::exists(fs::symlink_status(file, ignored))) return false;
    fs::create_directories(file.parent_path(), ignored);
    write();
    return true;
}

void copyWhole(const fs::path& from, const fs::path& to) {
    std::ifstream input(from, std::ios::binary);
    AtomicFile output(to);
    std::string piece(std::size_t{1} << 20, '\0');
    while (input.read(piece.data(), std::ssize(piece)).gcount() > 0)
        output.append(std::string_view(piece).substr(0, input.gcount()));
    if (!input.eof()) throw InputError("file_unreadable", {{"path", from.string()}, {"reason", systemReason(errno)}});
    output.commit();
}

/// Null for a clip without sound that can be decoded.
std::unique_ptr<Soundtrack> soundtrackOf(const fs::path& clip, double startSeconds, double seconds) try {
    return std::make_unique<Soundtrack>(clip, startSeconds, seconds);
} catch (const InputError&) {
    return nullptr;
}

/// The mask of the pictures that go into `file`. It is written first, so that they are never there without it.
void writeMaskOf(const DatasetItem& item, const fs::path& file, const Frames& shape, double start, const Crop& region) {
    if (!item.mask) return;
    const MaskTrack& mask = *item.mask;
    MaskReader reader(mask, {shape.count, shape.height, shape.width}, shape.fps, start, region);
    std::vector<std::uint8_t> rgb;
    const auto pixelsAt = [&](int index) { return (rgb = asGreyPixels(reader.levelsAt(index))).data(); };
    const fs::path target = maskFileFor(file, mask.moves);
    writeNew(target, [&] { writeVideo(target, shape, pixelsAt); });
}

/// A copy keeps its own transparency.
void copyWithMask(const DatasetItem& item, const fs::path& file) {
    if (item.mask && item.mask->file != item.path) {
        const fs::path target = maskFileFor(file, false).replace_extension(item.mask->file.extension());
        writeNew(target, [&] { copyWhole(item.mask->file, target); });
    }
    copyWhole(item.path, file);
}

/// At its own size and rate.
void writePictures(const DatasetItem& item, const fs::path& file, const std::function<void()>& checkCancelled) {
    const PictureTrack& picture = *item.picture;
    Crop region = regionOf(item).value_or(Crop{0, 0, picture.width, picture.height});
    if (region.width == 0 || region.height == 0) throw InputError("crop_leaves_nothing", {{"path", labelOf(item)}});
    if (picture.isStill()) {
        writeMaskOf(item, file, {1, region.height, region.width, 1}, 0, region);
        return writeVideo(file, decodeFrames(item.path, {1, region.height, region.width}, 0, 0, region));
    }

    // Players want even sides.
    for (int* side : {&region.width, &region.height}) *side = std::max(*side / 2 * 2, std::min(*side, 2));
    const double seconds = secondsWithin(picture, {item.marks.fromSeconds, item.marks.toSeconds});
    if (seconds <= 0)
        throw InputError("trim_leaves_nothing", {{"path", labelOf(item)}, {"start", item.marks.fromSeconds}});
    const double fps = picture.fps();
    const Frames shape{std::max(1, static_cast<int>(std::lround(seconds * fps))), region.height, region.width, fps};
    const double start = rangeOf(item).startSeconds + item.marks.fromSeconds;
    writeMaskOf(item, file, shape, start, region);
    FrameReader reader(item.path, {shape.count, shape.height, shape.width}, fps, start, region);
    std::vector<std::uint8_t> rgb;
    const auto pixelsAt = [&](int index) {
        checkCancelled();
        rgb.clear();
        reader.append(index, rgb);
        return rgb.data();
    };
    writeVideo(file, shape, pixelsAt, soundtrackOf(item.path, start, shape.count / fps).get());
}

bool exportItem(const DatasetItem& item, const std::string& stem, RangeDecoder& decoder,
                const std::function<void()>& checkCancelled) {
    if (!item.picture && !item.sound)
        throw InputError(item.problems.empty() ? Message{"media_damaged", {{"path", item.path.string()}}}
                                               : item.problems.front());
    const bool isChanged = item.segment || (item.picture && (regionOf(item) || item.marks.isTrimmed()));
    const char* extension = item.isRecording() ? ".wav" : item.hasDuration() ? ".mp4" : ".png";
    const fs::path file = stem + (isChanged ? extension : item.path.extension().native());
    const fs::path captionFile = stem + ".txt";
    const std::string caption = item.trainedCaption().empty() ? "" : item.trainedCaption() + "\n";
    // A file that is there may be a stranger's or have other cuts, so it is never paired with one that is written now.
    if (readIfThere(captionFile).value_or(caption) != caption) return false;
    return writeNew(file, [&] {
        // The caption goes first, so that an export that is killed between the two goes on with the same item.
        const bool addsCaption =
            !caption.empty() && writeNew(captionFile, [&] { writeFileAtomically(captionFile, caption); });
        try {
            if (!isChanged) return copyWithMask(item, file);
            if (item.picture) return writePictures(item, file, checkCancelled);
            writeWav(file, decoder.sound(item.path, rangeOf(item).startSeconds, rangeOf(item).seconds));
        } catch (...) {
            if (std::error_code ignored; addsCaption) fs::remove(captionFile, ignored);
            throw;
        }
    });
}

Message exportFailure(const std::string& label, const Error& error) {
    return {"export_item_failed", {{"path", label}, {"reason", error.message()}}};
}

}  // namespace

ExportOutcome exportItems(const Dataset& dataset, const fs::path& folder, const ScanProgress& progress) {
    ExportNames names(dataset, folder, false);
    ExportOutcome outcome;
    RangeDecoder decoder;
    std::map<fs::path, int> counts;
    const auto total = static_cast<int>(dataset.items.size());
    for (int index = 0; index < total; ++index) {
        const DatasetItem& item = dataset.items[index];
        // Excluded items keep their numbers, so that a name means the same part in the next export.
        std::string number = item.segment ? std::to_string(++counts[item.path]) : "";
        if (item.segment) number.insert(0, std::string("-00").substr(0, 4 - std::min<std::size_t>(number.size(), 3)));
        const std::string stem = names.stemFor(item.path, number);
        if (!isExported(item)) continue;
        const auto checkCancelled = [&] {
            if (progress && !progress(index, total)) throw ExportCancelled();
        };
        try {
            checkCancelled();
            ++(exportItem(item, stem, decoder, checkCancelled) ? outcome.written : outcome.alreadyThere);
        } catch (const Error& error) {
            outcome.failures.push_back(exportFailure(labelOf(item), error));
        } catch (const ExportCancelled&) {
            break;
        }
    }
    return outcome;
}

ExportOutcome exportSubtitles(const Dataset& dataset, const fs::path& folder, SubtitleFormat format) {
    ExportNames names(dataset, folder, true);
    std::map<fs::path, std::vector<FilePart>> byFile;
    for (const DatasetItem& item : dataset.items) {
        if (!isExported(item) || !item.hasDuration() || item.trainedCaption().empty()) continue;
        const double start = rangeOf(item).startSeconds;
        byFile[item.path].push_back({start, start + item.seconds(), item.trainedCaption()});
    }
    ExportOutcome outcome;
    for (auto& [source, parts] : byFile) {
        std::ranges::sort(parts, {}, &FilePart::fromSeconds);
        const fs::path file = names.stemFor(source, "") + (format == SubtitleFormat::Srt ? ".srt" : ".vtt");
        const std::string text = subtitlesOf(parts, format);
        try {
            ++(writeNew(file, [&] { writeFileAtomically(file, text); }) ? outcome.written : outcome.alreadyThere);
        } catch (const Error& error) {
            outcome.failures.push_back(exportFailure(source.string(), error));
        }
    }
    return outcome;
}

}  // namespace danlu
