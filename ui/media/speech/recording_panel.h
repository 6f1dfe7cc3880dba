#pragma once

#include "ui/dataset/item_view.h"
#include "ui/dataset/preparing/draft_note.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/sound_player.h"

namespace danlu {

/// One recording: its sound, its problems and their remedies, and its transcript.
class RecordingPanel : public ItemView {
public:
    RecordingPanel(DatasetModel& dataset, SoundDevice& sound);

    void setItem(const DatasetItem& item) override;
    CaptionEditor* editor() override { return m_editor; }
    TimelineBar* timelineBar() override { return m_bar; }
    [[nodiscard]] bool playsSound() const override { return true; }
    void togglePlaying() override { m_player->togglePlaying(); }

private:
    void showRemedies();

    DatasetModel& m_dataset;
    DatasetItem m_item;
    SoundPlayer* m_player;
    QWidget* m_views;
    QLabel* m_name = elidedLabel({}, TextRole::Strong);
    QLabel* m_facts = elidedLabel({}, TextRole::Caption);
    Banner* m_problems = new Banner("item-problems");
    QLabel* m_count = elidedLabel({}, TextRole::Caption);
    CaptionEditor* m_editor;
    QPushButton* m_split;
    QPushButton* m_confirm;
    QPushButton* m_join;
    DraftNote* m_draft;
    TimelineBar* m_bar;
};

}  // namespace danlu
