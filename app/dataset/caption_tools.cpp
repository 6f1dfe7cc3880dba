#include "app/dataset/caption_tools.h"

#include <QRegularExpression>

#include "dataset/report.h"

namespace danlu {
namespace {

std::optional<QString> changedCaption(const DatasetItem& item, const Recaption& recaption) {
    const QString before = QString::fromStdString(item.caption);
    const QString after = recaption(before);
    return after != before && hasEditableCaption(item) ? std::optional(after) : std::nullopt;
}

}  // namespace

Recaption replacing(const QString& wanted, const QString& replacement, Qt::CaseSensitivity sensitivity) {
    return
        [=](QString caption) { return wanted.isEmpty() ? caption : caption.replace(wanted, replacement, sensitivity); };
}

Recaption addingTrigger(const QString& word) {
    const QString trigger = word.trimmed();
    // Chinese has no spaces, so only Latin letters and digits make it part of another word.
    const QRegularExpression whole("(?<![A-Za-z0-9_])" + QRegularExpression::escape(trigger) + "(?![A-Za-z0-9_])");
    return [=](QString caption) {
        if (trigger.isEmpty() || (caption.contains(trigger) && caption.contains(whole))) return caption;
        return caption.isEmpty() ? trigger : QString(trigger + ", " + caption);
    };
}

bool hasEditableCaption(const DatasetItem& item) {
    return !hasProblem(item, ProblemKind::Row) && !item.text;
}

std::vector<CaptionEdit> editsOf(const std::vector<const DatasetItem*>& items, const Recaption& recaption) {
    std::vector<CaptionEdit> edits;
    for (const DatasetItem* item : items) {
        const std::optional<QString> after = changedCaption(*item, recaption);
        if (after) edits.push_back({item->captionPlace, item->caption, after->toStdString()});
    }
    return edits;
}

std::size_t countEdits(const std::vector<const DatasetItem*>& items, const Recaption& recaption) {
    return std::ranges::count_if(items,
                                 [&](const DatasetItem* item) { return changedCaption(*item, recaption).has_value(); });
}

}  // namespace danlu
