#include <unordered_map>

#include "app/dataset/dataset_model.h"
#include "app/dataset/mask_editing.h"
#include "base/error.h"
#include "dataset/edit/drafts.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/parts/splitting.h"
#include "dataset/quality/quality_flags.h"

// The part of DatasetModel that writes.

namespace danlu {
namespace {

std::string keyOf(const CaptionPlace& place) {
    return place.file.native() + ':' + std::to_string(place.row) + ':' + place.name;
}

}  // namespace

void DatasetModel::saveCaptions(std::vector<CaptionEdit> edits) {
    if (edits.empty()) return;
    std::unordered_map<std::string, const std::string*> captions;
    for (const CaptionEdit& each : edits) captions[keyOf(each.place)] = &each.after;
    for (DatasetItem& item : m_items) {
        const auto found = captions.find(keyOf(item.captionPlace));
        if (found != captions.end()) item.caption = asSaved(*found->second);
    }
    std::string typed = edits.size() == 1 ? edits.front().after : "";
    edit([edits = std::move(edits),
          encoding = reading().encoding](EditHistory& history) { history.perform(changesFor(edits, encoding)); },
         std::move(typed));
}

void DatasetModel::saveMarks(std::vector<MarkEdit> edits) {
    if (edits.empty()) return;
    std::unordered_map<std::string, Marks> marks;
    for (const MarkEdit& each : edits) marks[each.path.native() + each.part] = each.marks;
    for (DatasetItem& item : m_items) {
        if (const auto found = marks.find(item.path.native() + partOf(item)); found != marks.end())
            item.marks = found->second;
    }
    edit([edits = std::move(edits)](EditHistory& history) { history.perform(changesFor(edits)); });
}

void DatasetModel::saveMask(const DatasetItem& item, const QImage& levels) {
    perform([item, levels](const std::string&) { return std::vector{changeOfMask(item, levels)}; });
}

void DatasetModel::split(std::vector<DatasetItem> recordings) {
    m_editing.isSplitting = true;
    edit([recordings = std::move(recordings), stop = m_splitting.get_token()](EditHistory& history) {
        Splitting found = findSplits(recordings, [&](double, double) { return !stop.stop_requested(); });
        history.perform(std::move(found.changes));
        if (!found.failures.empty()) throw InputError(found.failures.front());
    });
}

void DatasetModel::join(std::vector<DatasetItem> parts) {
    perform([parts = std::move(parts)](const std::string&) { return changesToJoin(parts); });
}

void DatasetModel::addCut(const DatasetItem& item, double seconds) {
    perform(std::bind_front(changesToAddCut, item, seconds, std::nullopt));
}

void DatasetModel::moveCut(const DatasetItem& part, PartEdge edge, double seconds) {
    perform(std::bind_front(changesToMoveCut, part, edge, seconds));
}

void DatasetModel::removeCutAfter(const DatasetItem& part) {
    perform(std::bind_front(changesToRemoveCut, part));
}

void DatasetModel::confirmDrafts(std::vector<DatasetItem> items) {
    // Where nobody speaks, there is no text to vouch for.
    std::erase_if(items, [](const DatasetItem& item) { return !item.draft || item.caption.empty(); });
    if (!items.empty()) perform(std::bind_front(changesToConfirm, std::move(items)));
}

void DatasetModel::restoreDrafts(std::vector<DatasetItem> items) {
    perform(std::bind_front(changesToRestore, std::move(items)));
}

void DatasetModel::excludeFlagged() {
    perform([items = m_items](const std::string&) { return changesToExcludeFlagged(items); });
}

void DatasetModel::perform(std::function<std::vector<FileChange>(const std::string& encoding)> changes) {
    edit([changes = std::move(changes), encoding = reading().encoding](EditHistory& history) {
        history.perform(changes(encoding));
    });
}

void DatasetModel::undo() {
    edit(&EditHistory::undo);
}

void DatasetModel::redo() {
    edit(&EditHistory::redo);
}

void DatasetModel::edit(std::function<void(EditHistory&)> action, std::string typed) {
    m_scanner.cancel();
    m_fitter.cancel();
    discard(std::move(m_scanned));
    m_isScanning = false;
    m_isCurrent = false;
    ++m_editing.unsaved;
    m_editing.error.reset();
    // Later, since a view may be in the midst of moving on from the item that was edited.
    QTimer::singleShot(0, this, [this] {
        Q_EMIT itemsChanged(false);
        Q_EMIT editingChanged();
    });
    m_writer.start([this, history = m_history, action = std::move(action),
                    typed = std::move(typed)](const Background::Task& task) {
        std::optional<Message> failure;
        try {
            action(*history);
        } catch (const std::exception& error) {
            failure = describe(error);
        }
        task.post([this, history, failure, typed, canUndo = history->canUndo(), canRedo = history->canRedo()] {
            if (--m_editing.unsaved == 0) m_editing.isSplitting = false;
            if (history == m_history) std::tie(m_editing.canUndo, m_editing.canRedo) = std::pair(canUndo, canRedo);
            if (failure) std::tie(m_editing.error, m_editing.refusedCaption) = std::pair(failure, typed);
            refresh();
            Q_EMIT editingChanged();
            Q_EMIT edited();
        });
    });
}

}  // namespace danlu
