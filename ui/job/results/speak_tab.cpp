#include "ui/job/results/speak_tab.h"

#include <QFileDialog>
#include <QRandomGenerator>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/job/job_charts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

SpeakTab::SpeakTab(Workspace& workspace, const JobMonitor& job)
    : m_workspace(workspace),
      m_job(job),
      m_speak(primaryButton("speak", {}, [this] { speak({}); })),
      m_again(button("speak-again", Tr::tr("Another take"),
                     [this] { speak(QRandomGenerator::global()->bounded(1'000'000)); })),
      m_save(button("save-speech", Tr::tr("Save as..."), [this] { save(); })),
      m_status(new TrialStatus(workspace)),
      m_player(new SoundPlayer("speech", workspace.sound)) {
    m_sentence->setObjectName("sentence");
    m_sentence->setPlaceholderText(Tr::tr("Type a sentence, and press Enter"));
    m_sentence->setAccessibleName(m_sentence->placeholderText());
    m_player->setHint(Tr::tr("What it says appears here."));
    m_player->setMaximumHeight(200);
    m_earlier->setObjectName("sentences");
    m_earlier->setAccessibleName(Tr::tr("Earlier sentences"));
    m_earlier->setFrameShape(QFrame::NoFrame);
    m_earlier->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    QLabel* elsewhere =
        paragraph(Tr::tr("To use the voice in CosyVoice or another program, give it this folder as its model: %1")
                      .arg(formatPath(job.folder().exported())),
                  TextRole::Caption);
    QWidget* speaking =
        card(column({label(Tr::tr("Hear the voice"), TextRole::Heading), row({grow(m_sentence), m_speak}), m_status,
                     grow(m_player, 100), row({grow(), m_again, m_save}), m_outcome, grow(), elsewhere},
                    space::kMedium));
    QWidget* history = card(column({label(Tr::tr("Earlier sentences"), TextRole::Heading), grow(m_earlier)}));
    setLayout(row({grow(speaking, 2), grow(history)}, space::kMedium));
    setFocusProxy(m_sentence);

    connect(m_sentence, &QLineEdit::textChanged, this, &SpeakTab::refresh);
    connect(m_sentence, &QLineEdit::returnPressed, this, [this] {
        if (!m_workspace.trials.isBusy()) m_speak->click();
    });
    const auto recall = [this](const QListWidgetItem* item) { hear(m_trials.at(m_earlier->row(item))); };
    connect(m_earlier, &QListWidget::itemClicked, this, recall);
    connect(m_earlier, &QListWidget::itemActivated, this, recall);
    connect(&workspace.trials, &Trials::made, this, [this] {
        listEarlier();
        if (m_awaited && Trials::find(m_job, *m_awaited)) hear(*std::exchange(m_awaited, {}));
    });
    connect(&workspace.trials, &Trials::changed, this, &SpeakTab::refresh);
    connect(&workspace.history, &JobHistory::ended, this, &SpeakTab::refresh);
    followJob(job, this, [this, elsewhere] {
        elsewhere->setVisible(m_job.status() == JobStatus::Finished);
        refresh();
    });
    listEarlier();
}

int SpeakTab::step() const {
    if (const std::optional<int> result = stepOfResult(m_job.folder(), m_job.progress().exportedSteps)) return *result;
    const std::map<int, fs::path> checkpoints = checkpointsOf(m_job.folder());
    return checkpoints.empty() ? 0 : checkpoints.rbegin()->first;
}

void SpeakTab::speak(std::optional<std::int64_t> seed) {
    if (m_workspace.trials.isBusy()) return m_workspace.trials.cancel();
    const Trial trial{.step = step(), .prompt = m_sentence->text().simplified(), .seed = seed};
    if (Trials::find(m_job, trial)) return hear(trial);
    m_awaited = trial;
    m_workspace.trials.make(m_job, trial);
}

void SpeakTab::hear(const Trial& trial) {
    if (m_sentence->text().isEmpty() || m_earlier->hasFocus()) m_sentence->setText(trial.prompt);
    m_player->setSound(Trials::find(m_job, trial).value_or(ClipFile()).path);
    if (!m_player->playback().isPlaying()) m_player->togglePlaying();
    refresh();
}

void SpeakTab::listEarlier() {
    m_trials = Trials::earlier(m_job);
    std::erase_if(m_trials, [this](const Trial& trial) { return trial.step == 0 || !Trials::find(m_job, trial); });
    m_earlier->clear();
    for (const Trial& trial : m_trials) {
        auto* item = new QListWidgetItem(tintedIcon("play", theme().muted), trial.prompt, m_earlier);
        item->setToolTip(plainToolTip(trial.prompt));
        item->setSizeHint({0, kControlHeight});
    }
}

void SpeakTab::refresh() {
    const bool isBusy = m_workspace.trials.isBusy();
    const bool canAsk = step() != 0 && !m_sentence->text().trimmed().isEmpty();
    const bool isFree = m_status->refresh(canAsk ? std::vector{&m_job} : std::vector<const JobMonitor*>());
    m_speak->setText(isBusy ? Tr::tr("Cancel") : Tr::tr("Speak"));
    m_speak->setEnabled(isBusy || (canAsk && isFree));
    m_again->setEnabled(!isBusy && canAsk && isFree && !m_player->file().empty());
    m_save->setEnabled(!m_player->file().empty());
    m_player->setHint(step() == 0 ? Tr::tr("The voice can speak once a checkpoint is saved.")
                                  : Tr::tr("What it says appears here."));
}

void SpeakTab::save() {
    const fs::path sound = m_player->file();
    const QString name = asFileName(m_workspace.history.recordOf(m_job.folder().root()).title()) + ".wav";
    const QString file = QFileDialog::getSaveFileName(window(), Tr::tr("Save the recording"), name, "*.wav");
    if (file.isEmpty()) return;
    m_outcome->attempt([&] {
        writeFileAtomically(toPath(file), readFile(sound));
        m_outcome->setMessage(Tone::Success, Tr::tr("Exported to %1.").arg(formatPath(toPath(file))));
    });
}

}  // namespace danlu
