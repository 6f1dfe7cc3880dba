#include "ui/job/results/result_board.h"

#include <QLineEdit>
#include <QMenu>
#include <ranges>

#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "job/course/stars.h"
#include "ui/job/job_charts.h"
#include "ui/job/results/result_actions.h"
#include "ui/media/presentation.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kMostSidesInARow = 4;

std::optional<int> lastStarredStep(const JobMonitor& job) {
    std::optional<int> last;
    for (const auto& [step, folder] : checkpointsOf(job.folder())) {
        if (isStarred(CheckpointFolder(folder))) last = step;
    }
    return last;
}

QWidget* namedNumber(QDoubleSpinBox* box, const char* name, const QString& title, int width) {
    box->setObjectName(name);
    box->setAccessibleName(title);
    box->setButtonSymbols(QAbstractSpinBox::NoButtons);
    box->setFrame(false);
    box->setAlignment(Qt::AlignCenter);
    QWidget* field = card(row({box}), 2);
    field->setFixedSize(width, kControlHeight);
    return group(row({label(title, TextRole::Muted), field}));
}

bool isSameQuestion(const Trial& first, const Trial& second) {
    return std::tie(first.prompt, first.strength, first.seed) == std::tie(second.prompt, second.strength, second.seed);
}

}  // namespace

ResultBoard::ResultBoard(Workspace& workspace, Navigator& navigator, const std::vector<Entry>& entries)
    : m_workspace(workspace), m_status(new TrialStatus(workspace)) {
    std::vector<fs::path> folders;
    folders.reserve(entries.size());
    for (const Entry& entry : entries) folders.push_back(m_jobs.emplace_back(entry.job)->folder().root());
    m_outcome = exportBanner(workspace.exports, folders);
    QBoxLayout* content =
        column({buildQuestion(), m_status, m_outcome, grow(buildSides(navigator, entries), 3)}, space::kMedium);
    if (const PreviewPresentation previews = presentationOf(m_jobs.front()->medium()).previews; previews.hasReference) {
        m_reference = previews.makeView("reference", workspace.sound);
        m_reference->setTitle(Tr::tr("Reference"), TextRole::Muted);
        content->addWidget(m_reference, entries.size() == 1 ? 2 : 1);
    }
    content->addWidget(m_average, 0, Qt::AlignRight);
    setLayout(column({card(content, space::kMedium)}));

    connect(m_prompt, &QComboBox::currentTextChanged, this, &ResultBoard::refresh);
    connect(m_strength, &QDoubleSpinBox::valueChanged, this, &ResultBoard::refresh);
    connect(m_seed, &QDoubleSpinBox::valueChanged, this, [this] {
        m_isSeedChosen = true;
        refresh();
    });
    connect(m_prompt->lineEdit(), &QLineEdit::returnPressed, this, [this] {
        if (!m_workspace.trials.isBusy()) m_generate->click();
    });
    connect(&workspace.trials, &Trials::changed, this, &ResultBoard::refresh);
    connect(&workspace.trials, &Trials::made, this, &ResultBoard::listEarlierTrials);
    connect(&workspace.history, &JobHistory::ended, this, &ResultBoard::refresh);
    connect(&workspace.exports, &Exports::changed, this, &ResultBoard::refresh);
    for (const JobMonitor* job : m_jobs) followJob(*job, this, [this] { listPrompts(); });
    listEarlierTrials();
    refresh();
}

QLayout* ResultBoard::buildQuestion() {
    m_prompt->setObjectName("trial-prompt");
    m_prompt->setAccessibleName(Tr::tr("Prompt"));
    m_prompt->setEditable(true);
    m_prompt->setCompleter(nullptr);
    m_prompt->setInsertPolicy(QComboBox::NoInsert);
    m_prompt->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_prompt->lineEdit()->setPlaceholderText(Tr::tr("Type a prompt to try"));
    m_strength->setRange(-4, 4);
    m_strength->setSingleStep(0.1);
    m_strength->setValue(1);
    m_strength->setToolTip(Tr::tr("How strongly the LoRA applies. 1 is as it was trained."));
    m_seed->setDecimals(0);
    m_seed->setRange(0, findSetting("preview.seed").maximum);
    QWidget* strength = namedNumber(m_strength, "trial-strength", Tr::tr("Strength"), 60);
    if (std::ranges::none_of(m_jobs, [](const JobMonitor* job) {
            return presentationOf(job->medium()).results.hasStrength && job->setting("train.method") != "full";
        })) {
        strength->hide();
    }
    m_generate = primaryButton("generate", {}, [this] { generate(); });
    m_earlier = menuButton("earlier-trials", Tr::tr("Earlier trials"), {});
    m_earlier->setIcon(tintedIcon("clock", theme().muted));
    m_average = button("export-average", {}, [this] {
        orderExport(m_workspace, *m_jobs.front(), {.averageOf = checkpointsToAverage(*m_jobs.front())}, *m_outcome);
    });
    m_average->setToolTip(Tr::tr("Averages the weights of the checkpoints with the lowest validation loss."));
    return row({grow(m_prompt), strength, namedNumber(m_seed, "trial-seed", Tr::tr("Seed"), 96), m_generate, m_earlier},
               space::kMedium);
}

QWidget* ResultBoard::buildSides(Navigator& navigator, const std::vector<Entry>& entries) {
    const auto add = [&](const JobMonitor& job, std::string name, QWidget* heading, std::optional<int> step) {
        const auto changed = [this] {
            if (m_jobs.size() == 1) m_workspace.comparedStep = m_sides.front()->step();
            listPrompts();
        };
        return m_sides.emplace_back(
            new ResultSide(m_workspace, navigator, job, *m_outcome, {std::move(name), heading, step, changed}));
    };
    if (entries.size() == 1) {
        const JobMonitor& job = *m_jobs.front();
        return group(
            row({grow(add(job, "left", nullptr, m_workspace.comparedStep)), grow(add(job, "right", nullptr, {}))},
                space::kPage));
    }
    auto* grid = new QGridLayout;
    grid->setContentsMargins({});
    grid->setSpacing(space::kLarge);
    const auto count = static_cast<int>(entries.size());
    const int rows = (count + kMostSidesInARow - 1) / kMostSidesInARow;
    const int columns = (count + rows - 1) / rows;
    for (int index = 0; const auto& [job, heading] : entries) {
        grid->addWidget(add(*job, "job-" + std::to_string(index), heading, lastStarredStep(*job)), index / columns,
                        index % columns);
        grid->setColumnStretch(index % columns, 1);
        grid->setRowMinimumHeight(index / columns, 280);
        ++index;
    }
    return scrolling(grid);
}

Trial ResultBoard::question() const {
    Trial trial{.prompt = m_prompt->currentText().simplified(), .strength = m_strength->value()};
    if (m_isSeedChosen || !m_jobs.front()->setting("preview.seed").isEmpty())
        trial.seed = std::llround(m_seed->value());
    return trial;
}

void ResultBoard::offerPrompt(const QString& prompt) {
    if (m_prompt->findText(prompt) >= 0) return;
    const QString typed = m_prompt->currentText();
    const QSignalBlocker quiet(m_prompt);
    m_prompt->addItem(prompt);
    if (!typed.isEmpty()) m_prompt->setEditText(typed);
}

void ResultBoard::listPrompts() {
    for (const JobMonitor* job : m_jobs) {
        for (const auto& [index, byStep] : job->progress().previews) {
            const JobProgress::Preview& latest = byStep.rbegin()->second;
            offerPrompt(latest.prompt.simplified());
            if (m_reference != nullptr && job == m_jobs.front() && !latest.reference.empty())
                m_reference->play({latest.reference});
        }
    }
    if (!m_isSeedChosen) {
        const QSignalBlocker quiet(m_seed);
        m_seed->setValue(m_jobs.front()->setting("preview.seed").number().value_or(0));
    }
    for (ResultSide* side : m_sides) side->listSteps();
    const int averaged = m_jobs.size() == 1 ? checkpointsToAverage(*m_jobs.front()) : 0;
    m_average->setText(Tr::tr("Export the average of the best %1...").arg(averaged));
    m_average->setHidden(averaged == 0);
    refresh();
}

void ResultBoard::listEarlierTrials() {
    constexpr std::size_t kMostListed = 30;
    auto* menu = m_earlier->findChild<QMenu*>();
    menu->clear();
    std::vector<Trial> listed;
    for (const JobMonitor* job : m_jobs) {
        for (const Trial& trial : Trials::earlier(*job)) {
            offerPrompt(trial.prompt);
            if (listed.size() == kMostListed || std::ranges::any_of(listed, std::bind_front(isSameQuestion, trial)))
                continue;
            listed.push_back(trial);
            QStringList parts{fontMetrics().elidedText(trial.prompt, Qt::ElideRight, 420).replace('&', "&&")};
            if (trial.strength != 1) parts << Tr::tr("strength %1").arg(trial.strength);
            if (trial.seed) parts << Tr::tr("seed %1").arg(*trial.seed);
            menu->addAction(parts.join(" · "), this, [this, trial] { recall(trial); });
        }
    }
    m_earlier->setEnabled(!listed.empty());
}

void ResultBoard::recall(const Trial& trial) {
    m_prompt->setEditText(trial.prompt);
    m_strength->setValue(trial.strength);
    if (trial.seed) m_seed->setValue(static_cast<double>(*trial.seed));
    for (ResultSide* side : m_sides | std::views::reverse) {
        Trial shown = trial;
        shown.step = side->step();
        if (Trials::find(side->job(), shown)) continue;
        for (const Trial& made : Trials::earlier(side->job())) {
            const bool showsBeside =
                m_jobs.size() == 1 && std::ranges::count(m_sides, made.step, &ResultSide::step) > 0;
            if (!isSameQuestion(made, trial) || showsBeside) continue;
            side->setStep(made.step);
            break;
        }
    }
}

void ResultBoard::refresh() {
    std::vector<const JobMonitor*> wanted;
    for (ResultSide* side : m_sides) {
        if (side->present(question())) wanted.push_back(&side->job());
    }
    const bool isFree = m_status->refresh(wanted);
    const bool isBusy = m_workspace.trials.isBusy();
    m_generate->setText(isBusy ? Tr::tr("Cancel") : Tr::tr("Generate"));
    m_generate->setEnabled(isBusy || (!wanted.empty() && isFree));
    m_average->setEnabled(!m_workspace.exports.latest().running);
}

void ResultBoard::generate() {
    if (m_workspace.trials.isBusy()) return m_workspace.trials.cancel();
    for (ResultSide* side : m_sides) {
        Trial trial = question();
        trial.step = side->step();
        if (side->present(trial)) m_workspace.trials.make(side->job(), trial);
    }
}

}  // namespace danlu
