#pragma once

#include <QLineEdit>
#include <QListWidget>

#include "ui/job/results/trial_status.h"
#include "ui/widgets/sound_player.h"

namespace danlu {

/// Where a voice job ends: the user types a sentence, and hears it in the voice that was trained.
class SpeakTab : public QWidget {
public:
    /// The job must outlive the tab.
    SpeakTab(Workspace& workspace, const JobMonitor& job);

private:
    /// With a seed, the sentence is spoken in another way.
    void speak(std::optional<std::int64_t> seed);
    void hear(const Trial& trial);
    void listEarlier();
    void refresh();
    void save();
    /// The result, or until there is one the latest checkpoint.
    [[nodiscard]] int step() const;

    Workspace& m_workspace;
    const JobMonitor& m_job;
    QLineEdit* m_sentence = new QLineEdit;
    QPushButton* m_speak;
    QPushButton* m_again;
    QPushButton* m_save;
    TrialStatus* m_status;
    Banner* m_outcome = new Banner("speak-outcome");
    SoundPlayer* m_player;
    QListWidget* m_earlier = new QListWidget;
    std::vector<Trial> m_trials;
    /// It plays as soon as it is made.
    std::optional<Trial> m_awaited;
};

}  // namespace danlu
