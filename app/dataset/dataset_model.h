#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "app/dataset/pictures.h"
#include "app/dataset/token_counter.h"
#include "dataset/buckets/groups.h"
#include "dataset/edit/captions.h"
#include "dataset/marks.h"
#include "dataset/parts/cuts.h"
#include "dataset/report.h"
#include "job/job_file.h"

namespace danlu {

/// A dataset as a job would get it, and the user's edits of it. All work on files happens in the background.
///
/// The files are the truth: an edit shows at once, is written, and is followed by a scan, which opens no clip twice.
class DatasetModel : public QObject {
    Q_OBJECT

public:
    struct Scan {
        bool running = false;  ///< Until every item has been examined once.
        int done = 0;
        int total = 0;
        std::optional<Message> error;
        std::vector<Message> notes;  ///< About the dataset as a whole.
    };
    struct Editing {
        int unsaved = 0;
        bool isSplitting = false;
        bool canUndo = false;
        bool canRedo = false;
        std::optional<Message> error;  ///< Of the last edit.
        std::string refusedCaption;    ///< What was typed, if that edit was one caption.
    };

    explicit DatasetModel(EngineHost& host);
    ~DatasetModel() override;

    /// Takes a value of `data.path`; an empty one leaves the model empty.
    void open(const fs::path& path);
    /// Takes up what has changed on disk, showing the old items until then.
    void refresh();
    /// The same, when the user says that the files have changed.
    void scanAgain();
    /// For when Danlu itself has changed that dataset, which may be any source or none. Unless it `isFinal`, a scan
    /// that is under way goes on.
    void takeUpChanges(const fs::path& dataset, bool isFinal);
    /// Has this dataset's scans also flag blurred, frozen, dark and nearly duplicate items.
    void checkQuality();
    /// The job whose model and [data] settings apply. It need not be complete.
    void setJob(const JobFile& job);
    /// For looking around before there is a job: one that is for another medium than the dataset's is then ignored.
    void setTentativeJob(JobFile job);
    /// Sets keys of the job that hold for this dataset, such as `data.encoding`. Null leaves a key to Danlu again.
    void choose(const Json& values);
    /// Chooses all that was chosen for the other model since it opened its dataset.
    void adoptChoicesOf(const DatasetModel& other);

    /// The job's datasets: this one first, and then those of `data.sources`. Each lives as long as this one.
    DatasetModel& source(int index);
    [[nodiscard]] int sourceCount() const { return 1 + static_cast<int>(m_furtherTargets.size()); }
    [[nodiscard]] fs::path pathOfSource(int index) const {
        return index == 0 ? m_path : m_furtherTargets.at(index - 1).source.path;
    }
    void addSource(const fs::path& path);
    void removeSource(int index);
    /// Whether the job sets this key, such as "repeats", for this very source.
    [[nodiscard]] bool setsItself(const std::string& key) const;

    void saveCaptions(std::vector<CaptionEdit> edits);
    void saveMarks(std::vector<MarkEdit> edits);
    /// As changeOfMask takes them.
    void saveMask(const DatasetItem& item, const QImage& levels);
    /// Cuts recordings at their pauses. Leaving the dataset gives up a split that is still under way.
    void split(std::vector<DatasetItem> recordings);
    /// Makes the recordings of these parts whole again.
    void join(std::vector<DatasetItem> parts);
    /// These take times in the item's file.
    void addCut(const DatasetItem& item, double seconds);
    void moveCut(const DatasetItem& part, PartEdge edge, double seconds);
    void removeCutAfter(const DatasetItem& part);
    /// These pass over the items that are not drafts.
    void confirmDrafts(std::vector<DatasetItem> items);
    void restoreDrafts(std::vector<DatasetItem> items);
    void excludeFlagged();
    void undo();
    void redo();

    [[nodiscard]] const fs::path& path() const { return m_path; }
    [[nodiscard]] const JobFile& job() const { return m_job; }
    /// What `choose` has set since this dataset was opened.
    [[nodiscard]] const Json& choices() const { return m_choices; }
    [[nodiscard]] Reading reading() const;
    /// What the items are; while there are none, what the job asks for.
    [[nodiscard]] Medium medium() const { return m_items.empty() ? wantedMedium().value_or(m_medium) : m_medium; }
    /// The model's, or else the goal's. Nothing if any will do.
    [[nodiscard]] std::optional<Medium> wantedMedium() const;
    /// Whether the job's model is one for these items.
    [[nodiscard]] bool hasModel() const;
    [[nodiscard]] const Scan& scan() const { return m_scan; }
    [[nodiscard]] const Editing& editing() const { return m_editing; }
    [[nodiscard]] const Target& target() const { return m_target; }
    [[nodiscard]] const std::vector<DatasetItem>& items() const { return m_items; }
    [[nodiscard]] const DatasetSummary& summary() const { return m_summary; }
    [[nodiscard]] const std::vector<SourceGroup>& groups() const { return m_groups; }
    [[nodiscard]] int usableCount() const { return m_summary.usable; }
    /// Whether the items are as the files and the job now make them.
    [[nodiscard]] bool isSettled() const { return m_isCurrent && !m_scan.running && !m_tokens.isBusy(); }
    /// Whether a scan is still at work, even one whose result is no longer wanted.
    [[nodiscard]] bool isReadingFiles() const { return m_scanner.isBusy(); }
    /// A file whose encoding is not certain, or an empty path.
    [[nodiscard]] fs::path firstUndecodedFile() const;
    /// An item's path from the dataset's folder, and its place in that file.
    [[nodiscard]] QString nameOf(const DatasetItem& item) const;
    /// The problems as sentences, without the dataset's folder in each.
    [[nodiscard]] QString explain(const std::vector<Message>& problems) const;

    TokenCounter& tokens() { return m_tokens; }
    Thumbnails& thumbnails() { return m_thumbnails; }

Q_SIGNALS:
    /// Pointers to items are void from here on. With `renumbered`, so are their positions.
    void itemsChanged(bool renumbered);
    void scanChanged();
    void editingChanged();
    /// The dataset's files have changed.
    void edited();
    void chosen(const danlu::Json& values);

private:
    struct Fitted;

    [[nodiscard]] std::optional<Medium> mediumOfOwnJob() const;
    [[nodiscard]] Medium mediumToFit() const;
    void restartScan();
    void chooseForSource(std::ptrdiff_t index, const Json& values);
    void updateSources();
    void perform(std::function<std::vector<FileChange>(const std::string& encoding)> changes);
    void askModel();
    void receive(std::shared_ptr<const Dataset> scanned, int done);
    void refit();
    void show(Fitted& fitted);
    /// Frees it in the background, where that cannot stall the window.
    void discard(std::shared_ptr<const void> large);
    void edit(std::function<void(EditHistory&)> action, std::string typed = {});

    EngineHost& m_host;
    fs::path m_path;
    std::string m_folder;  ///< With its slash.
    JobFile m_job;
    Json m_choices = Json::object();
    bool m_isTentative = false;
    bool m_checksQuality = false;
    Target m_target;
    std::vector<Target> m_furtherTargets;
    std::vector<std::unique_ptr<DatasetModel>> m_further;
    // Only a further source has these three.
    std::optional<Target> m_givenTarget;
    Json m_ownKeys = Json::object();
    std::function<void(const Json& values)> m_chooseInJob;
    Medium m_medium{};
    Scan m_scan;
    Editing m_editing;
    std::shared_ptr<const Dataset> m_scanned;  ///< Null while it is out of date.
    int m_examined = 0;
    bool m_isCurrent = true;
    bool m_isScanning = false;
    std::vector<DatasetItem> m_items;
    DatasetSummary m_summary;
    std::vector<SourceGroup> m_groups;
    std::shared_ptr<EditHistory> m_history;  ///< Touched only by the writer.
    std::stop_source m_splitting;
    TokenCounter m_tokens;
    Thumbnails m_thumbnails;
    /// A second thread, since listing a huge folder that was opened by mistake cannot be interrupted.
    Worker m_scanner{2};
    Worker m_fitter;
    Worker m_writer;
};

}  // namespace danlu
