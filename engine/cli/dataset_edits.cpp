#include "cli/dataset_edits.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "dataset/edit/drafts.h"
#include "dataset/item_name.h"
#include "dataset/parts/item_export.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splitting.h"
#include "dataset/quality/quality_flags.h"

namespace danlu::cli {
namespace {

/// A bar with the time that is left, which is redrawn only when the count changes.
ScanProgress datasetProgress(Console& console, const char* code) {
    using Clock = std::chrono::steady_clock;
    return [&console, label = console.text(Message{code}), start = Clock::now(), shown = -1](int done,
                                                                                             int total) mutable {
        if (done >= total || std::exchange(shown, done) == done) return true;
        const double spent = std::chrono::duration<double>(Clock::now() - start).count();
        const bool canTell = spent > 2 && done > 0;
        const Message left{"cli.dataset.time_left", {{"time", asClock(canTell ? spent * (total - done) / done : 0)}}};
        console.progress(label, done, total, canTell ? console.text(left) : "");
        return true;
    };
}

class DatasetEditor {
public:
    DatasetEditor(Console& console, fs::path path, Reading reading)
        : m_console(&console), m_path(std::move(path)), m_reading(std::move(reading)) {
        scan();
    }

    void split() {
        const ScanProgress bar = datasetProgress(*m_console, "cli.dataset.splitting");
        Splitting found = findSplits(m_dataset.items, [&](double done, double total) {
            return bar(static_cast<int>(done), static_cast<int>(std::ceil(total)));
        });
        std::ranges::move(found.failures, std::back_inserter(m_notes));
        const char* code = m_dataset.medium() == Medium::Voice ? "cli.dataset.split" : "cli.dataset.scenes";
        perform(std::move(found.changes), Message{code, {{"count", found.files}, {"parts", found.parts}}});
    }

    void join() { perform(changesToJoin(m_dataset.items), counted("cli.dataset.joined", isPartOfSplit)); }

    void confirmDrafts() {
        std::vector<DatasetItem> drafts = m_dataset.items;
        std::erase_if(drafts, [](const DatasetItem& item) { return !item.draft || item.caption.empty(); });
        perform(changesToConfirm(drafts, m_reading.encoding),
                Message{"cli.dataset.confirmed", {{"count", drafts.size()}}});
    }

    void restoreDrafts() {
        perform(changesToRestore(m_dataset.items, m_reading.encoding),
                counted("cli.dataset.restored", [](const DatasetItem& item) { return item.draft.has_value(); }));
    }

    void check() { flagQuality(m_dataset, datasetProgress(*m_console, "cli.dataset.checking")); }

    void excludeFlagged() {
        perform(changesToExcludeFlagged(m_dataset.items), counted("cli.dataset.excluded", isFlaggedForQuality));
    }

    void exportTo(const fs::path& folder, const std::string& form) {
        ExportOutcome outcome =
            form == "files"
                ? exportItems(m_dataset, folder, datasetProgress(*m_console, "cli.dataset.exporting"))
                : exportSubtitles(m_dataset, folder, form == "srt" ? SubtitleFormat::Srt : SubtitleFormat::Vtt);
        std::ranges::move(outcome.failures, std::back_inserter(m_notes));
        m_notes.push_back(Message{"cli.dataset.exported", {{"path", folder.string()}, {"count", outcome.written}}});
        if (outcome.alreadyThere > 0)
            m_notes.push_back(Message{"cli.dataset.export_kept", {{"count", outcome.alreadyThere}}});
    }

    Dataset finish() {
        std::ranges::move(m_notes, std::back_inserter(m_dataset.notes));
        return std::move(m_dataset);
    }

private:
    void scan() { m_dataset = scanDataset(m_path, datasetProgress(*m_console, "phase.scan"), m_reading); }

    Message counted(const char* code, bool (*counts)(const DatasetItem&)) const {
        return {code, {{"count", std::ranges::count_if(m_dataset.items, counts)}}};
    }

    /// Says so only if there was anything to do.
    void perform(std::vector<FileChange> changes, Message done) {
        if (changes.empty()) return;
        EditHistory().perform(std::move(changes));
        m_notes.push_back(std::move(done));
        scan();
    }

    Console* m_console;
    fs::path m_path;
    Reading m_reading;
    Dataset m_dataset;
    std::vector<Message> m_notes;
};

}  // namespace

Dataset scanAndEdit(Console& console, const fs::path& path, const Reading& reading, const DatasetArguments& arguments) {
    DatasetEditor editor(console, path, reading);
    if (arguments.confirmsDrafts) editor.confirmDrafts();
    if (arguments.restoresDrafts) editor.restoreDrafts();
    if (arguments.splits) editor.split();
    if (arguments.joins) editor.join();
    if (arguments.checks || arguments.excludesFlagged) editor.check();
    if (arguments.excludesFlagged) editor.excludeFlagged();
    if (!arguments.exportFolder.empty()) editor.exportTo(arguments.exportFolder, arguments.exportForm);
    return editor.finish();
}

}  // namespace danlu::cli
