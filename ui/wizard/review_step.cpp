#include "ui/wizard/review_step.h"

#include <QFileDialog>
#include <cmath>

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/media/presentation.h"
#include "ui/models/download_controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/destination_panel.h"
#include "ui/wizard/plan_verdict.h"

namespace danlu {
namespace {

QWidget* scrollingCard(QBoxLayout* content) {
    content->setContentsMargins(space::kMedium, space::kMedium, space::kMedium, space::kMedium);
    return card(column({scrolling(content)}), space::kTiny);
}

QString describeDownloads(JobDraft& draft) {
    QStringList titles;
    const std::vector<std::string> names = draft.missingDownloads();
    for (const std::string& name : names) titles << QString::fromStdString(draft.library().findRelease(name)->title);
    // The machine that is planned for will do its own downloading.
    if (titles.isEmpty() || draft.form().isWhatIf()) return {};
    return Tr::tr("%1 (%2) will be downloaded first, and the job then starts by itself.")
        .arg(titles.join(Tr::tr(", ")), formatSize(draft.library().bytesToDownload(names)));
}

}  // namespace

ReviewStep::ReviewStep(Workspace& workspace) : m_draft(workspace.draft) {
    JobDraft& draft = m_draft;
    m_files->setObjectName("job-results");
    m_downloadPlace = downloadPlace(draft.library());
    m_forecast = group(column({column({label(Tr::tr("When it ends"), TextRole::Heading), m_times}),
                               column({label(Tr::tr("What you get"), TextRole::Heading), m_files, m_kept})},
                              space::kLarge));
    QLabel* note =
        paragraph(Tr::tr("Training goes on if you close the window. You can pause at any time and resume later."),
                  TextRole::Caption);
    QWidget* naming = buildNaming();
    QWidget* trains =
        scrollingCard(column({label(Tr::tr("What trains"), TextRole::Heading), m_leftOut, m_summary, grow()}));
    QWidget* outcome = scrollingCard(column(
        {m_verdict, m_terms, m_downloads, m_downloadPlace, new DestinationPanel(workspace), m_forecast, grow(), note},
        space::kMedium));
    setLayout(row({grow(column({naming, grow(trains)}, space::kMedium), 8), grow(outcome, 7)}, space::kMedium));
    draft.watch(this, [this] { refresh(); });
    connect(&draft.dataset(), &DatasetModel::scanChanged, this, &ReviewStep::refresh);
    refresh();
}

QWidget* ReviewStep::buildNaming() {
    m_name->setObjectName("job-name");
    m_name->setAccessibleName(Tr::tr("Name"));
    m_name->setText(m_draft.form().typedName());
    connect(m_name, &QLineEdit::textChanged, this,
            [this](const QString& name) { m_draft.form().chooseOutput(m_draft.form().jobsFolder(), name); });
    QPushButton* change = button("change-output", Tr::tr("Folder..."), [this] {
        const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Choose where to keep jobs"),
                                                                 toQString(m_draft.form().jobsFolder()));
        if (!folder.isEmpty()) m_draft.form().chooseOutput(toPath(folder), m_name->text());
    });
    return card(column({label(Tr::tr("Name"), TextRole::Heading), row({grow(m_name), change}), m_place}, space::kTiny));
}

void ReviewStep::refresh() {
    const fs::path output = m_draft.form().path("output");
    m_name->setPlaceholderText(toQString(output.filename()));
    m_place->setText(formatPath(m_draft.form().sweep().empty() ? output : output.parent_path()));
    m_leftOut->setMessage(Tone::Warning, leftOut());
    m_summary->setFacts(whatTrains());
    showPlanVerdict(*m_verdict, m_draft);
    const QString shortage =
        m_draft.form().isWhatIf() ? QString() : describeShortage(m_draft.library(), m_draft.missingDownloads());
    m_downloadPlace->setVisible(!shortage.isEmpty());
    m_downloads->setMessage(shortage.isEmpty() ? Tone::Info : Tone::Danger,
                            shortage.isEmpty() ? describeDownloads(m_draft) : shortage);
    // A job that was opened or imported may never have shown the Model step, and Start begins the download.
    m_terms->setMessage(Tone::Warning,
                        describeLicencesOn(m_draft.machine(), m_draft.library(),
                                           {m_draft.form().path("model.path"), m_draft.form().path("preview.turbo")}));

    const std::optional<PlanReport>& plan = m_draft.plan().report();
    m_forecast->setVisible(plan && plan->forecast);
    if (!plan || !plan->forecast) return;
    m_times->setFacts(whenItEnds(*plan->forecast));
    m_files->setText(resultFiles(*plan->forecast));
    m_kept->setFacts(whatIsKept(*plan->forecast));
}

QString ReviewStep::leftOut() const {
    const std::optional<PlanReport>& plan = m_draft.plan().report();
    const ItemCounts items = plan && plan->forecast ? plan->forecast->items : ItemCounts();
    // The browser's summary has the reasons, but knows only the first dataset.
    if (m_draft.form().fixes("data.sources") && items.leftOut > 0)
        return Tr::tr("%1 of %2 are left out. The Dataset step says why.")
            .arg(items.leftOut)
            .arg(items.leftOut + items.training + items.validation);
    const std::optional<Message> reasons = m_draft.dataset().summary().describeLeftOut();
    return reasons ? say(*reasons) : QString();
}

Facts::List ReviewStep::whatTrains() const {
    JobForm& form = m_draft.form();
    const WizardPresentation words = presentationOf(form.medium()).wizard;
    const std::optional<PlanReport>& plan = m_draft.plan().report();
    const ItemCounts items =
        plan && plan->forecast ? plan->forecast->items : ItemCounts{.training = m_draft.dataset().usableCount()};
    Facts::List facts;
    if (form.fixes("goal")) facts.append({Tr::tr("Goal"), m_draft.resolved("goal").described()});
    const ReleaseInfo* release = m_draft.release();
    facts.append({Tr::tr("Base model"),
                  release != nullptr ? QString::fromStdString(release->title) : formatSource(form.path("model.path"))});
    if (const auto origin = form.origin()) facts.append({Tr::tr("Branches from"), formatPath(origin->checkpoint)});
    facts.append(
        {Tr::tr("Dataset"), form.fixes("data.path") ? formatSource(form.path("data.path")) : Tr::tr("Not chosen yet")});
    if (form.fixes("data.path")) {
        facts.append({words.itemsName,
                      items.validation == 0
                          ? QString::number(items.training)
                          : Tr::tr("%1, and %2 held out for validation").arg(items.training).arg(items.validation)});
    }
    facts += words.describeSamples([this](const char* key) { return m_draft.used(key).text(); },
                                   m_draft.dataset().summary(), form.fixes("data.sources"));
    for (const std::string key :
         {"train.trigger_word", "data.speaker", "data.max_tokens", "train.part", "train.method", "train.lora_rank",
          "train.learning_rate", "train.batch", "train.steps", "train.epochs"}) {
        const SettingValue value = m_draft.used(key);
        if (m_draft.concerns(findSetting(key)) && !value.isEmpty() && !form.sweep().contains(key))
            facts.append({value.label(), value.described()});
    }
    for (const auto& [key, values] : form.sweep()) {
        QStringList texts;
        for (const auto& value : values) texts << sweptText(key, value);
        facts.append({say(findSetting(key).label()), texts.join(Tr::tr(", "))});
    }
    return facts;
}

Facts::List ReviewStep::whenItEnds(const JobForecast& forecast) const {
    Facts::List facts;
    double elapsed = m_draft.waitSeconds();
    if (const std::optional<double> seconds = m_draft.totalSeconds())
        facts.append({Tr::tr("Predicted end"), formatTimeIn(elapsed + *seconds)});
    if (const double seconds = m_draft.downloadSeconds(); seconds > 0) {
        const QString speed = formatSize(std::llround(m_draft.library().downloadSpeed()));
        facts.append(
            {Tr::tr("Download"), Tr::tr("%1, if it runs at %2/s").arg(formatDuration(std::ceil(seconds)), speed)});
    }
    if (const double seconds = m_draft.transferSeconds(); seconds >= 1) {
        facts.append({Tr::tr("Transfer"),
                      Tr::tr("%1, if it runs at %2/s")
                          .arg(formatDuration(std::ceil(seconds)), formatSize(std::llround(kGuessedSpeed)))});
    }
    if (const double seconds = m_draft.queueSeconds(); seconds > 0)
        facts.append({Tr::tr("Waiting in the queue"), formatDuration(seconds)});
    if (const std::vector<JobDraft::Member> members = m_draft.members(); members.size() > 1) {
        for (const JobDraft::Member& member : members) {
            elapsed += member.seconds.value_or(0);
            if (member.seconds) facts.append({member.name(), formatTimeIn(elapsed)});
        }
        return facts;
    }
    // The forecast's parts count from step 0.
    if (m_draft.form().origin()) return facts;
    const TimeParts& time = forecast.time;
    for (const auto& [name, seconds] :
         {std::pair(Tr::tr("Getting ready"), time.start + time.encoding),
          {Tr::tr("Training"), time.training},
          {Tr::tr("Previews"), time.previews},
          {Tr::tr("Saving and validation"), time.validation + time.saving + time.exporting}}) {
        if (seconds >= 1) facts.append({name, formatDuration(seconds)});
    }
    return facts;
}

QString ReviewStep::resultFiles(const JobForecast& forecast) const {
    const QString planned = toQString(m_draft.form().path("output").filename());
    const QString first = m_draft.members().front().name();
    QStringList files;
    for (const std::string& result : forecast.results) {
        const fs::path path(result);
        files << (path.has_extension() ? toQString(path.filename()).replace(planned, first)
                                       : Tr::tr("The folder %1/").arg(toQString(path)));
    }
    if (!m_draft.form().sweep().empty()) files << Tr::tr("and the like for each other job");
    return files.join('\n');
}

Facts::List ReviewStep::whatIsKept(const JobForecast& forecast) const {
    const auto counted = [this](std::int64_t count, const char* key) {
        const SettingValue every = m_draft.used(key);
        if (count == 0) return Tr::tr("None");
        if (count > 1 && every.number() == 1) return Tr::tr("%1, one at each step").arg(count);
        return count == 1 ? QString("1") : Tr::tr("%1, one every %2 steps").arg(QString::number(count), every.text());
    };
    Facts::List facts{{Tr::tr("Checkpoints"), counted(forecast.saves, "train.save_every")}};
    if (const SettingValue kept = m_draft.resolved("train.keep_checkpoints"); kept.isEmpty()) {
        facts.append({Tr::tr("Kept"), Tr::tr("As many as the disk holds")});
    } else if (m_draft.resolved("train.method") == "full") {
        facts.append({Tr::tr("Kept"), Tr::tr("The newest %1").arg(kept.text())});
    } else {
        facts.append({Tr::tr("Kept"), Tr::tr("Every LoRA; the newest %1 can resume").arg(kept.text())});
    }
    facts.append({Tr::tr("Previews"), counted(forecast.previews, "preview.every")});
    return facts;
}

}  // namespace danlu
