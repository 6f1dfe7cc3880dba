#include "ui/job/checkpoints_tab.h"

#include <QFileDialog>
#include <QLineEdit>
#include <QMenu>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/job/job_charts.h"
#include "ui/media/presentation.h"
#include "ui/widgets/busy_dialog.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

std::map<int, QString> titlesOf(const JobMonitor& job) {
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
    return titles;
}

}  // namespace

CheckpointsTab::CheckpointsTab(Workspace& workspace, Navigator& navigator, const JobMonitor& job)
    : m_workspace(workspace), m_navigator(navigator), m_job(job) {
    m_prompt->setObjectName("trial-prompt");
    m_prompt->setAccessibleName(Tr::tr("Prompt"));
    m_prompt->setEditable(true);
    m_prompt->setCompleter(nullptr);
    m_prompt->setInsertPolicy(QComboBox::NoInsert);
    m_prompt->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_prompt->lineEdit()->setPlaceholderText(Tr::tr("Type a prompt to try"));
    m_generate = primaryButton("generate", {}, [this] { generate(); });
    m_average = button("export-average", {}, [this] { orderExport({.averageOf = checkpointsToAverage(m_job)}); });
    m_average->setToolTip(Tr::tr("Averages the weights of the checkpoints with the lowest validation loss."));
    m_showExport =
        button("show-exported", Tr::tr("Open folder"), [this] { openInDesktop(m_workspace.exports.latest().folder); });
    m_result->addButton(m_showExport);
    QLayout* sides = row({grow(buildSide(m_sides[0], "left-step", "left-clip")),
                          grow(buildSide(m_sides[1], "right-step", "right-clip"))},
                         space::kPage);
    QBoxLayout* content =
        column({row({label(Tr::tr("Prompt"), TextRole::Strong), grow(m_prompt), m_generate, m_average}), m_notice,
                m_result, grow(sides, 3)},
               space::kMedium);
    if (const PreviewPresentation previews = presentationOf(job.medium()).previews; previews.hasReference) {
        m_reference = previews.makeView("reference", m_workspace.sound);
        m_reference->setTitle(Tr::tr("Reference"), TextRole::Muted);
        content->addWidget(m_reference, 2);
    }
    setLayout(column({card(content, space::kMedium)}));

    connect(m_prompt, &QComboBox::currentTextChanged, this, &CheckpointsTab::showClips);
    connect(m_prompt->lineEdit(), &QLineEdit::returnPressed, this, [this] {
        if (!m_workspace.trials.isBusy()) m_generate->click();
    });
    connect(&workspace.trials, &Trials::changed, this, &CheckpointsTab::showClips);
    connect(&workspace.history, &JobHistory::ended, this, &CheckpointsTab::showClips);
    connect(&workspace.exports, &Exports::changed, this, &CheckpointsTab::showExport);
    followJob(job, this, [this] { listChoices(); });
    QComboBox* left = m_sides.front().steps;
    left->setCurrentIndex(std::max(0, left->findData(workspace.comparedStep)));
    connect(left, &QComboBox::activated, this,
            [&workspace, left] { workspace.comparedStep = left->currentData().toInt(); });
    showExport();
}

QLayout* CheckpointsTab::buildSide(Side& side, const char* name, const char* player) {
    side.steps = new QComboBox;
    side.steps->setObjectName(name);
    side.steps->setAccessibleName(Tr::tr("Checkpoint"));
    side.steps->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    side.player = presentationOf(m_job.medium()).previews.makeView(player, m_workspace.sound);
    buildActions(side);
    connect(side.steps, &QComboBox::currentIndexChanged, this, &CheckpointsTab::showClips);
    return column({row({grow(side.steps), side.send, side.more}), grow(side.player)});
}

void CheckpointsTab::buildActions(Side& side) {
    QList<std::pair<QString, std::function<void()>>> entries;
    if (copiesAdapters()) {
        side.send = button("to-comfy", Tr::tr("Send to ComfyUI"),
                           [this, &side] { sendToComfy(side.step(), m_workspace.preferences.loraFolder().empty()); });
        const auto copyElsewhere = [this, &side] {
            // The side may move on to a later step while the dialog is open.
            const int step = side.step();
            const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Choose where to put the LoRA"));
            if (!folder.isEmpty()) copyAdapters(step, toPath(folder));
        };
        entries.append({Tr::tr("Export the LoRA..."), copyElsewhere});
        entries.append(
            {Tr::tr("Send to another ComfyUI folder..."), [this, &side] { sendToComfy(side.step(), true); }});
    } else {
        side.send = button("export", Tr::tr("Export..."), [this, &side] { orderExport({.step = side.step()}); });
    }
    std::optional<qsizetype> mergeEntry;
    if (presentationOf(m_job.medium()).results.offersMerging && m_job.setting("train.method") != "full") {
        mergeEntry = entries.size();
        entries.append({Tr::tr("Export as a merged model..."),
                        [this, &side] { orderExport({.step = side.step(), .merges = true}); }});
    }
    entries.append({Tr::tr("Branch a new job from here..."), [this, &side] { branch(side.step()); }});
    entries.append({Tr::tr("Open folder"), [this, &side] { openInDesktop(filesOf(side.step())); }});
    side.more = menuButton("checkpoint-actions", Tr::tr("More"), entries);
    if (mergeEntry) side.merge = side.more->findChild<QMenu*>()->actions().at(*mergeEntry);
}

bool CheckpointsTab::copiesAdapters() const {
    return presentationOf(m_job.medium()).results.sendsAdaptersToComfy && m_job.setting("train.method") != "full";
}

QString CheckpointsTab::jobTitle() const {
    return m_workspace.history.recordOf(m_job.folder().root()).title();
}

fs::path CheckpointsTab::filesOf(int step) const {
    return weightsAt(m_job.folder(), step, m_job.progress().exportedSteps);
}

void CheckpointsTab::listChoices() {
    for (const auto& [index, byStep] : m_job.progress().previews) {
        const QString prompt = byStep.rbegin()->second.prompt.simplified();
        const QString typed = m_prompt->currentText();
        if (const fs::path& reference = byStep.rbegin()->second.reference; m_reference != nullptr && !reference.empty())
            m_reference->play({reference});
        if (m_prompt->findText(prompt) >= 0) continue;
        const QSignalBlocker quiet(m_prompt);
        m_prompt->addItem(prompt);
        if (!typed.isEmpty()) m_prompt->setEditText(typed);
    }
    if (const std::map<int, QString> titles = titlesOf(m_job); std::exchange(m_titles, titles) != titles) {
        for (const Side& side : m_sides) {
            const QSignalBlocker quiet(side.steps);
            const bool followsLatest =
                &side == &m_sides.back() && side.steps->currentIndex() == side.steps->count() - 1;
            const int chosen = followsLatest ? titles.rbegin()->first : side.step();
            side.steps->clear();
            for (const auto& [step, title] : titles) side.steps->addItem(title, step);
            side.steps->setCurrentIndex(std::max(0, side.steps->findData(chosen)));
        }
    }
    const int averaged = checkpointsToAverage(m_job);
    m_average->setText(Tr::tr("Export the average of the best %1...").arg(averaged));
    m_average->setHidden(averaged == 0);
    showClips();
}

void CheckpointsTab::showClips() {
    const Trials& trials = m_workspace.trials;
    bool wanted = false;
    for (const Side& side : m_sides) {
        const std::optional<ClipFile> clip = Trials::find(m_job, trialOf(side));
        const bool canMake = Trials::canMake(m_job, side.step());
        side.player->play(clip.value_or(ClipFile()));
        side.player->setHint(!canMake          ? Tr::tr("This step has no saved weights to try a prompt on.")
                             : trials.isBusy() ? Tr::tr("Generating...")
                                               : Tr::tr("Click Generate to try this prompt here."));
        const fs::path files = filesOf(side.step());
        side.send->setVisible(!files.empty());
        side.more->setVisible(!files.empty());
        if (side.merge != nullptr) side.merge->setVisible(canMerge(m_job, side.step()));
        wanted = wanted || (!clip && canMake && !trialOf(side).prompt.isEmpty());
    }
    // Generating would take memory that a running job has planned on.
    const bool blocked = wanted && m_workspace.queue.wouldWait(m_job.devices());
    m_generate->setText(trials.isBusy() ? Tr::tr("Cancel") : Tr::tr("Generate"));
    m_generate->setEnabled(trials.isBusy() || (wanted && !blocked));
    if (trials.isBusy()) {
        m_notice->setMessage(Tone::Info, Tr::tr("Generating, with the settings and the seed of the previews..."));
    } else if (blocked) {
        m_notice->setMessage(
            Tone::Info,
            Tr::tr("Training has the devices. Pause it to generate, or change the prompts under Previews."));
    } else {
        m_notice->setMessage(Tone::Danger, trials.error() && wanted ? say(*trials.error()) : QString());
    }
}

void CheckpointsTab::generate() {
    if (m_workspace.trials.isBusy()) return m_workspace.trials.cancel();
    for (const Side& side : m_sides) {
        if (!Trials::find(m_job, trialOf(side)) && Trials::canMake(m_job, side.step()))
            m_workspace.trials.make(m_job, trialOf(side));
    }
}

void CheckpointsTab::orderExport(const ExportOrder& order) {
    if (m_workspace.exports.latest().running) return;
    const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Choose where to put the export"));
    if (folder.isEmpty()) return;
    if (!liesReady(m_job, order)) return m_workspace.exports.start(m_job, order, toPath(folder), jobTitle());
    m_showExport->hide();
    m_result->attempt([&] {
        const std::function<fs::path()> copy = copyingOfResult(m_job, order.step, toPath(folder), jobTitle());
        fs::path target;
        copyWithDialog(window(), [&] { target = copy(); });
        m_result->setMessage(Tone::Success, Tr::tr("Exported to %1.").arg(formatPath(target)));
    });
}

void CheckpointsTab::showExport() {
    const Exports::Latest& latest = m_workspace.exports.latest();
    for (QPushButton* action : {m_average, m_sides[0].send, m_sides[1].send}) action->setEnabled(!latest.running);
    m_showExport->setHidden(latest.running || latest.error);
    const QString folder = formatPath(latest.folder);
    if (latest.running) {
        m_result->setMessage(Tone::Info, Tr::tr("Exporting to %1. Keep the window open until it is done.").arg(folder));
    } else if (latest.job != m_job.folder().root()) {
        m_result->clear();
    } else if (latest.error) {
        m_result->setMessage(Tone::Danger, say(*latest.error));
    } else {
        m_result->setMessage(
            Tone::Success,
            latest.steps.size() < 2
                ? Tr::tr("Exported to %1.").arg(folder)
                : Tr::tr("Exported the average of steps %1 to %2.").arg(formatSteps(latest.steps), folder));
    }
}

void CheckpointsTab::copyAdapters(int step, const fs::path& folder) {
    m_showExport->hide();
    m_result->attempt([&] {
        const QString name = exportName(jobTitle(), step);
        const fs::path checkpoint = filesOf(step);
        std::vector<fs::path> written;
        copyWithDialog(window(), [&] { written = exportAdapters(checkpoint, folder, name); });
        QStringList files;
        for (const fs::path& file : written) files << formatPath(file);
        m_result->setMessage(Tone::Success, Tr::tr("Exported to %1.").arg(files.join(Tr::tr(", "))));
    });
}

void CheckpointsTab::sendToComfy(int step, bool askForFolder) {
    if (askForFolder) {
        const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Choose ComfyUI's folder"));
        if (folder.isEmpty()) return;
        m_workspace.preferences.setLoraFolder(loraFolderIn(toPath(folder)));
    }
    copyAdapters(step, m_workspace.preferences.loraFolder());
}

void CheckpointsTab::branch(int step) {
    loadBranch(m_workspace.draft.form(), m_job, step);
    m_navigator.showWizard(WizardStep::Hardware);
}

}  // namespace danlu
