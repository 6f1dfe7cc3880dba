#pragma once

#include <QTableWidget>

#include "app/jobs/job_monitor.h"
#include "ui/media/presentation.h"
#include "ui/widgets/sound_switch.h"

namespace danlu {

/// A row for each prompt and a column for each step. Clips all play by one clock, a recording shows its spectrogram,
/// and a text how it begins. Only what is in view is read. The current cell has the switch for its sound.
class PreviewGrid : public QTableWidget {
public:
    PreviewGrid(const JobMonitor& job, SoundDevice& sound);

    /// Rows of pictures grow with it.
    void setCellWidth(int pixels);

    /// Null until the cell's clip is decoded.
    [[nodiscard]] QImage frameAt(const QModelIndex& index) const;
    [[nodiscard]] QString textAt(const QModelIndex& index) const;
    /// It is empty where the cell has none.
    [[nodiscard]] JobProgress::Preview previewAt(int row, int column) const;

private:
    using Cell = std::pair<int, int>;

    void refresh();
    void sizeRows();
    void tick();
    void followSound();
    [[nodiscard]] qsizetype frameOf(const Clip& clip) const;

    const JobMonitor& m_job;
    SoundDevice& m_device;
    SoundSwitch* m_sound = nullptr;
    PreviewPresentation m_presentation;
    std::map<Cell, JobProgress::Preview> m_previews;
    /// Those that are in view.
    std::map<Cell, PreviewCell> m_loaded;
    int m_runs = 0;
    double m_now = 0;
    Background m_background;
};

/// The grid under its hint and `action`, and for most media the chosen preview in full.
QWidget* previewBoard(const JobMonitor& job, SoundDevice& sound, QWidget* action);

}  // namespace danlu
