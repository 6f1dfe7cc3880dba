#include "ui/wizard/model_step.h"

#include <QFileDialog>

#include "app/format.h"
#include "app/media.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/option_card.h"
#include "ui/wizard/setting_field.h"

namespace danlu {
namespace {

Facts::List describeModel(const ModelInspection& model, Medium medium) {
    const MediumPresentation presentation = presentationOf(medium);
    const ModelReport& report = model.report().value();
    const Facts::List facts{{Tr::tr("Makes"), presentation.name},
                            {Tr::tr("Family"), QString::fromStdString(report.family)},
                            {Tr::tr("Variant"), QString::fromStdString(report.variant)},
                            {Tr::tr("Parameters"), QLocale().toString(qint64{report.parameters})}};
    return facts + presentation.wizard.describeModel([&](const char* key) { return model.defaultOf(key).text(); });
}

}  // namespace

ModelStep::ModelStep(JobDraft& draft, ModelLibrary& library, Navigator& navigator)
    : m_draft(draft), m_library(library), m_releases(column({})), m_parts(column({}, space::kMedium)) {
    QRadioButton* starter = option("model-starter", Tr::tr("The starter"));
    m_choices->addButton(starter);
    starter->setChecked(draft.form().path("model.path") == kStarter);
    connect(starter, &QRadioButton::clicked, this, [&draft] { draft.form().chooseModel(kStarter); });
    connect(m_choices, &QButtonGroup::buttonClicked, &m_typing, &QTimer::stop);
    QLabel* aboutStarter =
        paragraph(Tr::tr("A built-in miniature for learning the app. It trains in minutes on a CPU, and "
                         "draws only small coloured shapes, not real video."),
                  TextRole::Muted);
    m_download = button("download-model", Tr::tr("Download..."), [&navigator] { navigator.showPage(Page::Models); });
    m_verdict->addButton(m_download);

    m_starter = optionCard(starter, column({aboutStarter}));
    QWidget* choices = scrolling(column({m_starter, buildOwn(), m_releases, grow()}));
    QWidget* findings =
        card(column({label(Tr::tr("Your choice"), TextRole::Heading),
                     grow(scrolling(column({m_verdict, m_facts, m_terms, m_parts, grow()}, space::kMedium)))},
                    space::kMedium));
    setLayout(row({grow(choices, 8), grow(findings, 7)}, space::kMedium));

    connect(&draft.form(), &JobForm::changed, this,
            [this] { m_listed == wantedMedium() ? showCheck() : listReleases(); });
    connect(&draft.model(), &ModelInspection::changed, this, &ModelStep::showCheck);
    connect(&library, &ModelLibrary::releasesChanged, this, &ModelStep::listReleases);
    listReleases();
    if (!library.isScanning()) library.refresh();
    if (!draft.model().isWaiting()) draft.recheckModel();
}

QWidget* ModelStep::buildOwn() {
    m_own = option("model-own", Tr::tr("A model on this computer"));
    m_choices->addButton(m_own);
    m_path->setObjectName("model-path");
    m_path->setAccessibleName(Tr::tr("Model folder or file"));
    m_path->setPlaceholderText(Tr::tr("Type a path, or drop it here"));
    m_path->setAcceptDrops(false);  // The window takes the drop.
    if (const fs::path chosen = m_draft.form().path("model.path"); chosen.is_absolute()) {
        m_path->setText(toQString(chosen));
        m_own->setChecked(true);
    }
    const auto take = [this](const QString& path) {
        if (path.isEmpty()) return;
        m_path->setText(path);
        chooseTypedPath();
    };
    QPushButton* folder = button("browse-model", Tr::tr("Folder..."), [this, take] {
        take(QFileDialog::getExistingDirectory(window(), Tr::tr("Choose a model folder"), m_path->text()));
    });
    QPushButton* file = button("browse-model-file", Tr::tr("File..."), [this, take] {
        take(QFileDialog::getOpenFileName(window(), Tr::tr("Choose the model's file"), m_path->text()));
    });
    connect(m_own, &QRadioButton::clicked, this, &ModelStep::chooseTypedPath);
    m_typing.setSingleShot(true);
    connect(&m_typing, &QTimer::timeout, this, &ModelStep::chooseTypedPath);
    connect(m_path, &QLineEdit::textEdited, this, [this] {
        m_draft.form().chooseModel({});
        m_typing.start(std::chrono::milliseconds(600));
    });
    return optionCard(m_own, column({m_aboutOwn, row({grow(m_path), folder, file})}));
}

std::optional<Medium> ModelStep::wantedMedium() const {
    return m_draft.form().fixes("goal") ? std::optional(m_draft.form().medium()) : std::nullopt;
}

void ModelStep::listReleases() {
    m_listed = wantedMedium();
    // Without a goal, every medium's models are on offer.
    const WizardPresentation words = presentationOf(m_listed.value_or(mediumOfGoal({}))).wizard;
    m_starter->setVisible(words.hasStarter);
    m_aboutOwn->setText(words.aboutOwnModel);
    clearLayout(*m_releases);
    for (const ReleaseInfo& release : m_library.listing().releases) {
        if (m_listed && release.medium != m_listed) continue;
        const std::string& name = release.name;
        QRadioButton* choice = option(QString::fromStdString(name), QString::fromStdString(release.title));
        m_choices->addButton(choice);
        choice->setChecked(m_draft.form().path("model.path") == name);
        connect(choice, &QRadioButton::clicked, this, [this, name] { m_draft.form().chooseRelease(name); });
        const QString state =
            release.downloaded ? Tr::tr("On this computer") : Tr::tr("%1 to download").arg(formatSize(release.bytes));
        m_releases->addWidget(optionCard(
            choice, column({elidedLabel(state + " · " + QString::fromStdString(release.licence), TextRole::Muted)})));
    }
    showCheck();
}

void ModelStep::chooseTypedPath() {
    m_own->setChecked(true);
    m_draft.form().chooseModel(toPath(m_path->text().trimmed()));
}

const ReleaseInfo* ModelStep::chosenRelease() const {
    return m_library.findRelease(m_draft.form().path("model.path"));
}

void ModelStep::showCheck() {
    const ModelInspection& check = m_draft.model();
    const ReleaseInfo* release = chosenRelease();
    m_facts->setFacts(check.passed() ? describeModel(check, m_draft.form().medium()) : Facts::List());
    m_terms->setText(release != nullptr && release->licenceNote ? say(*release->licenceNote) : QString());
    showVerdict();
    askForParts();
}

void ModelStep::showVerdict() {
    const ModelInspection& check = m_draft.model();
    const ReleaseInfo* release = chosenRelease();
    const bool isAbsent = !check.passed() && release != nullptr && !release->downloaded;
    m_download->setVisible(isAbsent);
    if (isAbsent) {
        m_verdict->setMessage(Tone::Info, Tr::tr("Not downloaded yet. You can go on and see what fits first."));
    } else if (check.isWaiting()) {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Checking the model..."));
    } else if (check.error()) {
        m_verdict->setMessage(Tone::Danger, say(*check.error()));
    } else if (check.passed()) {
        m_verdict->setMessage(Tone::Success, Tr::tr("This model is complete and ready to finetune."));
    } else if (check.report()) {
        m_verdict->setMessage(Tone::Danger, Tr::tr("Part of this model is missing or cut off. Download it again."));
    } else {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Choose the model to start from."));
    }
}

void ModelStep::askForParts() {
    if (std::exchange(m_askedAbout, m_draft.form().path("model.path")) != m_draft.form().path("model.path")) {
        clearLayout(*m_parts);
        m_askedFor.clear();
    }
    for (const std::string& name : m_draft.modelKeysToShow()) {
        const QString key = QString::fromStdString(name);
        if (m_askedFor.contains(key)) continue;
        m_askedFor << key;
        m_parts->addWidget(new SettingField(findSetting(name), m_draft));
    }
}

}  // namespace danlu
