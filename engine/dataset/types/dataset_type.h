#pragma once

#include <span>

#include "dataset/file_memo.h"
#include "dataset/media/range_decoder.h"
#include "dataset/report.h"

// All that differs between the datasets of one medium and those of another. The rest of the layer goes through these.

namespace danlu {

/// What opening an item's file has shown.
struct Examination {
    std::optional<PictureTrack> picture;
    std::optional<SoundTrack> sound;
    std::size_t contentHash = 0;
    /// Absent also for one that does not fit.
    std::optional<MaskTrack> mask;
    /// These leave the item out, unless isMereFlag says otherwise.
    std::vector<Message> problems;
    /// These never do.
    std::vector<Message> remarks;
};

/// An item whose content an earlier one has too.
struct Copy {
    /// The two items' names, as the arguments `path` and `original` of a message.
    Json names;
    bool hasSameCaption = false;
    /// It is a clip whose sound none of those with the same caption has.
    bool hasOtherSound = false;
};

/// Completes a listing, and opens its files.
class ItemScanner {
public:
    virtual ~ItemScanner() = default;

    /// Notes those of `unlisted`, which lie beside a manifest that does not name them, that could have been items.
    virtual void noteUnlisted(Dataset& /*dataset*/, const fs::path& /*manifest*/,
                              std::span<const fs::path> /*unlisted*/) const {}
    /// For a folder without a manifest, reads what the names of its subfolders say.
    virtual void readFolderNames(Dataset& /*dataset*/, const fs::path& /*folder*/) const {}
    /// Checks the items' words, and applies what the job and earlier edits say about them. The marks are read later.
    virtual void finishListing(Dataset& dataset, const Reading& reading) const = 0;
    /// Runs on several threads at once. Gives nothing if there is nothing to open, and throws if the file is unusable.
    virtual std::optional<Examination> examine(const DatasetItem& item, FileMemo& memo,
                                               RangeDecoder& decoder) const = 0;
    /// Gives the item its problem, and leaves it out if it should not train twice.
    virtual void flagCopy(DatasetItem& item, const Copy& copy) const = 0;
};

/// Decides what a job gets of the items.
class ItemFitter {
public:
    virtual ~ItemFitter() = default;

    /// Stands for a family's defaults while no model is chosen. It is empty if the items train alike for all models.
    [[nodiscard]] virtual Json defaultsWithoutModel() const { return Json::object(); }
    /// The defaults, fitted to the job's goal and, if it has been scanned, to its dataset.
    [[nodiscard]] virtual Json fitDefaults(Json defaults, const JobFile& /*job*/, const Geometry& /*geometry*/,
                                           const Dataset* /*scanned*/) const {
        return defaults;
    }
    /// Fills in the item's usage, and adds the problems that only a job can show.
    virtual void fit(DatasetItem& item, const Target& target, const MeasureCaption& measure) const = 0;
};

/// What the terminal says of a dataset as a whole.
struct SummaryTable {
    Message heading;
    /// The width of each column but the last, whose cells are names.
    std::vector<int> widths;
    std::vector<std::vector<std::string>> rows;
};

/// Adds the medium's own figures to the summary and the reports.
class ItemReporter {
public:
    virtual ~ItemReporter() = default;

    /// Called for every item, usable or not.
    virtual void count(DatasetSummary& summary, const DatasetItem& item) const = 0;
    /// These give the keys that datasetReport has beyond those of every medium.
    [[nodiscard]] virtual Json keysOf(const DatasetItem& /*item*/) const { return Json::object(); }
    [[nodiscard]] virtual Json totalsOf(const DatasetSummary& /*summary*/) const { return Json::object(); }
    /// `source` is null if the job is for another medium.
    [[nodiscard]] virtual std::optional<SummaryTable> tabulate(const DatasetSummary& summary,
                                                               const DataSource* source) const = 0;
};

struct DatasetType {
    const ItemScanner* scanner;
    const ItemFitter* fitter;
    const ItemReporter* reporter;
};

}  // namespace danlu
