#include "ui/job/results/result_side.h"

#include <QMenu>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "job/course/stars.h"
#include "ui/job/results/result_actions.h"
#include "ui/media/presentation.h"
#include "ui/tools/lora_dialog.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

std::map<int, QString> titlesOfSteps(const JobMonitor& job) {
    const JobProgress& progress = job.progress();
    std::map<int, QString> titles{{0, Tr::tr("Base model")}};
    for (const auto& [index, byStep] : progress.previews) {
        for (const auto& [step, preview] : byStep) titles.emplace(step, Tr::tr("Step %1 (preview only)").arg(step));
    }
    const std::map<int, fs::path> checkpoints = checkpointsOf(job.folder());
    for (const auto& [step, folder] : checkpoints) titles[step] = formatStep(step);
    if (const std::vector<int>& steps = progress.exportedSteps; steps.size() == 1)
        titles[steps.front()] = formatStep(steps.front());
    for (const auto& [step, result] : resultsByStep(job.folder())) {
        titles[step] = step > 0 ? Tr::tr("Step %1 (finished result)").arg(step)
                                : Tr::tr("Average of steps %1 (finished result)").arg(formatSteps(result.steps));
    }
    if (const auto best = progress.best(checkpoints))
        titles[best->step] = Tr::tr("Step %1 (lowest validation loss)").arg(best->step);
    for (const auto& [step, folder] : checkpoints) {
        if (isStarred(CheckpointFolder(folder))) titles[step].prepend("★ ");
    }
    return titles;
}

}  // namespace

ResultSide::ResultSide(Workspace& workspace, Navigator& navigator, const JobMonitor& job, Banner& outcome,
                       Options options)
    : m_workspace(workspace),
      m_job(job),
      m_wantedStep(options.step),
      m_player(presentationOf(job.medium()).previews.makeView((options.name + "-clip").c_str(), workspace.sound)),
      m_star(new StarButton(outcome, options.changed)) {
    m_steps->setObjectName(QString::fromStdString(options.name + "-step"));
    m_steps->setAccessibleName(Tr::tr("Checkpoint"));
    m_steps->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    buildActions(navigator, outcome);
    if (options.heading == nullptr) {
        setLayout(column({row({grow(m_steps), m_star, m_send, m_more}), grow(m_player)}));
    } else {
        QSizePolicy wide(QSizePolicy::Preferred, QSizePolicy::Fixed);
        wide.setRetainSizeWhenHidden(true);
        m_send->setSizePolicy(wide);
        setLayout(column({options.heading, grow(m_player), row({grow(m_steps), m_star}), row({grow(m_send), m_more})}));
    }
    connect(m_steps, &QComboBox::currentIndexChanged, this,
            [this, mayFollow = !options.step, changed = std::move(options.changed)] {
                m_wantedStep = step();
                if (mayFollow && m_steps->currentIndex() == m_steps->count() - 1) m_wantedStep.reset();
                changed();
            });
}

void ResultSide::buildActions(Navigator& navigator, Banner& outcome) {
    QList<std::pair<QString, std::function<void()>>> entries;
    if (hasReadyAdapters(m_job)) {
        m_send = button("to-comfy", Tr::tr("Send to ComfyUI"),
                        [this, &outcome] { sendToComfy(m_workspace, m_job, step(), outcome); });
        entries.append(
            {Tr::tr("Export the LoRA..."), [this, &outcome] { exportLora(m_workspace, m_job, step(), outcome); }});
        entries.append({Tr::tr("Send to another ComfyUI folder..."),
                        [this, &outcome] { sendToComfy(m_workspace, m_job, step(), outcome, true); }});
        entries.append({Tr::tr("Merge, combine or resize..."),
                        [this] { showLoraTools(m_workspace, window(), loraOrderFor(m_job.settings(), files())); }});
    } else {
        m_send = button("export", Tr::tr("Export..."),
                        [this, &outcome] { orderExport(m_workspace, m_job, {.step = step()}, outcome); });
    }
    std::optional<qsizetype> mergeEntry;
    if (presentationOf(m_job.medium()).results.offersMerging && m_job.setting("train.method") != "full") {
        mergeEntry = entries.size();
        entries.append({Tr::tr("Export as a merged model..."), [this, &outcome] {
                            orderExport(m_workspace, m_job, {.step = step(), .merges = true}, outcome);
                        }});
    }
    entries.append({Tr::tr("Branch a new job from here..."), [this, &navigator] {
                        loadBranch(m_workspace.draft.form(), m_job, step());
                        navigator.showWizard(WizardStep::Hardware);
                    }});
    entries.append({Tr::tr("Open folder"), [this] { openInDesktop(files()); }});
    m_more = menuButton("checkpoint-actions", Tr::tr("More"), entries);
    if (mergeEntry) m_merge = m_more->findChild<QMenu*>()->actions().at(*mergeEntry);
}

fs::path ResultSide::files() const {
    return weightsAt(m_job.folder(), step(), m_job.progress().exportedSteps);
}

void ResultSide::setStep(int step) {
    if (const int index = m_steps->findData(step); index >= 0) m_steps->setCurrentIndex(index);
}

void ResultSide::listSteps() {
    const std::map<int, QString> titles = titlesOfSteps(m_job);
    if (std::exchange(m_titles, titles) == titles) return;
    const QSignalBlocker quiet(m_steps);
    m_steps->clear();
    for (const auto& [saved, title] : titles) m_steps->addItem(title, saved);
    m_steps->setCurrentIndex(std::max(0, m_steps->findData(m_wantedStep.value_or(titles.rbegin()->first))));
}

bool ResultSide::present(Trial trial) {
    trial.step = step();
    const std::optional<ClipFile> clip = Trials::find(m_job, trial);
    const bool canMake = Trials::canMake(m_job, trial.step);
    m_player->play(clip.value_or(ClipFile()));
    m_player->setHint(!canMake ? Tr::tr("This step has no saved weights to try a prompt on.")
                      : m_workspace.trials.awaits(m_job, trial) ? Tr::tr("Generating...")
                                                                : Tr::tr("Click Generate to try this prompt here."));
    const bool hasFiles = !files().empty();
    m_send->setVisible(hasFiles);
    m_send->setEnabled(!m_workspace.exports.latest().running);
    m_more->setVisible(hasFiles);
    m_star->follow(m_job.folder().checkpoint(trial.step));
    if (m_merge != nullptr) m_merge->setVisible(canMerge(m_job, trial.step));
    return !clip && canMake && !trial.prompt.isEmpty();
}

}  // namespace danlu
