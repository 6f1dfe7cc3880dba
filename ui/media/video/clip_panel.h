#pragma once

#include <QLineEdit>

#include "ui/dataset/item_view.h"
#include "ui/dataset/preparing/draft_note.h"
#include "ui/dataset/switch_buttons.h"
#include "ui/media/video/item_player.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// One clip or image: its player, crop, mask and trim, what the model gets of it, its problems, and its caption.
class ClipPanel : public ItemView {
public:
    ClipPanel(DatasetModel& dataset, SoundDevice& sound);

    void setItem(const DatasetItem& item) override;
    CaptionEditor* editor() override { return m_editor; }
    TimelineBar* timelineBar() override { return m_bar; }

private:
    QLineEdit* trimField(const char* name, const QString& title, bool isStart);
    /// These two count from the item's start.
    [[nodiscard]] Timeline::Span range() const;
    void trim(Timeline::Span span);
    void showTrim();
    void crop(const std::optional<QRectF>& shares);
    void editMask();

    DatasetModel& m_dataset;
    DatasetItem m_item;
    ItemPlayer* m_player;
    SwitchButtons* m_sides;
    QLineEdit* m_start;
    QLineEdit* m_end;
    TimelineBar* m_bar;
    QPushButton* m_uncrop;
    QPushButton* m_mask;
    QLabel* m_name = elidedLabel({}, TextRole::Strong);
    QLabel* m_size = elidedLabel({}, TextRole::Caption);
    QLabel* m_usage = paragraph({}, TextRole::Caption);
    Banner* m_problems = new Banner("item-problems");
    QLabel* m_count = elidedLabel({}, TextRole::Caption);
    CaptionEditor* m_editor;
    DraftNote* m_draft;
};

}  // namespace danlu
