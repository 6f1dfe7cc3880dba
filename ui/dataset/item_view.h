#pragma once

#include <QWidget>

#include "ui/dataset/caption_editor.h"
#include "ui/dataset/timeline/timeline_bar.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// The side of the browser that shows one item. Each medium has its own.
class ItemView : public QWidget {
public:
    virtual void setItem(const DatasetItem& item) = 0;
    /// Null where there is nothing to type.
    virtual CaptionEditor* editor() { return nullptr; }
    /// Null where items have no time. The browser takes it, and gives it the width of the list.
    virtual TimelineBar* timelineBar() { return nullptr; }
    /// Whether it has a sound that the keys of the list play and pause.
    [[nodiscard]] virtual bool playsSound() const { return false; }
    virtual void togglePlaying() {}

protected:
    /// All but its exclusion, which the list shows.
    static void showProblems(Banner& banner, const DatasetModel& dataset, const DatasetItem& item) {
        std::vector<Message> problems = item.problems;
        std::erase_if(problems, [](const Message& problem) { return kindOf(problem) == ProblemKind::Excluded; });
        banner.setMessage(item.usable ? Tone::Warning : Tone::Danger, dataset.explain(problems));
    }
};

}  // namespace danlu
