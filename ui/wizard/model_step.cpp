#include "ui/wizard/model_step.h"

#include <QFileDialog>
#include <algorithm>

#include "app/format.h"
#include "app/media.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/option_card.h"
#include "ui/wizard/setting_field.h"

namespace danlu {
namespace {

QString textAt(const Json& object, const char* key) {
    return formatValue(object.value(key, Json()));
}

Facts::List describeModel(const Json& model, Medium medium) {
    Facts::List facts{{Tr::tr("Makes"), formatMedium(medium)},
                      {Tr::tr("Family"), textAt(model, "family")},
                      {Tr::tr("Variant"), textAt(model, "variant")},
                      {Tr::tr("Parameters"), QLocale().toString(model.value("parameters", qint64{0}))}};
    if (const Json usual = model.value("defaults", Json::object()); medium == Medium::Video) {
        facts.append(
            {Tr::tr("Usual clip size"),
             formatClipSize(textAt(usual, "data.width"), textAt(usual, "data.height"), textAt(usual, "data.frames"))});
    }
    return facts;
}

QString aboutOwnModel(std::optional<Medium> medium) {
    if (medium == Medium::Voice) return Tr::tr("A CosyVoice folder, or the export of an earlier job.");
    if (medium == Medium::Text) return Tr::tr("A Hugging Face folder of a Llama or Qwen2 model.");
    return Tr::tr("A folder from the makers or diffusers, or a ComfyUI file.");
}

}  // namespace

ModelStep::ModelStep(JobDraft& draft, Navigator& navigator)
    : m_draft(draft), m_releases(column({})), m_parts(column({}, space::kMedium)) {
    QRadioButton* starter = option("model-starter", Tr::tr("The starter"));
    m_choices->addButton(starter);
    starter->setChecked(draft.path("model.path") == kStarter);
    connect(starter, &QRadioButton::clicked, this, [&draft] { draft.chooseModel(kStarter); });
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

    connect(&draft, &JobDraft::changed, this, [this] { m_listed == wantedMedium() ? showCheck() : listReleases(); });
    connect(&draft, &JobDraft::releasesChanged, this, &ModelStep::listReleases);
    listReleases();
    draft.askForReleases();
    if (!draft.model().passed() && !draft.model().waiting) draft.checkModel();  // It may have been downloaded since.
}

QWidget* ModelStep::buildOwn() {
    m_own = option("model-own", Tr::tr("A model on this computer"));
    m_choices->addButton(m_own);
    m_path->setObjectName("model-path");
    m_path->setAccessibleName(Tr::tr("Model folder or file"));
    m_path->setPlaceholderText(Tr::tr("Type a path, or drop it here"));
    m_path->setAcceptDrops(false);  // The window takes the drop.
    if (const fs::path chosen = m_draft.path("model.path"); chosen.is_absolute()) {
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
        m_draft.chooseModel({});
        m_typing.start(std::chrono::milliseconds(600));
    });
    return optionCard(m_own, column({m_aboutOwn, row({grow(m_path), folder, file})}));
}

std::optional<Medium> ModelStep::wantedMedium() const {
    return m_draft.fixes("goal") ? std::optional(m_draft.medium()) : std::nullopt;
}

void ModelStep::listReleases() {
    m_listed = wantedMedium();
    m_starter->setVisible(m_listed.value_or(Medium::Video) == Medium::Video);
    m_aboutOwn->setText(aboutOwnModel(m_listed));
    clearLayout(*m_releases);
    for (const Json& release : m_draft.releases()) {
        if (m_listed && mediumNamed(release.value("medium", "video")) != m_listed) continue;
        const std::string name = release.value("name", "");
        QRadioButton* choice = option(QString::fromStdString(name), textAt(release, "title"));
        m_choices->addButton(choice);
        choice->setChecked(m_draft.path("model.path") == name);
        connect(choice, &QRadioButton::clicked, this, [this, name] { m_draft.chooseRelease(name); });
        const QString state = release.value("downloaded", false)
                                  ? Tr::tr("On this computer")
                                  : Tr::tr("%1 to download").arg(formatSize(release.value("bytes", std::int64_t{0})));
        m_releases->addWidget(
            optionCard(choice, column({elidedLabel(state + " · " + textAt(release, "licence"), TextRole::Muted)})));
    }
    showCheck();
}

void ModelStep::chooseTypedPath() {
    m_own->setChecked(true);
    m_draft.chooseModel(toPath(m_path->text().trimmed()));
}

Json ModelStep::chosenRelease() const {
    const Json& releases = m_draft.releases();
    const auto found = std::ranges::find_if(
        releases, [this](const Json& release) { return m_draft.path("model.path") == release.value("name", ""); });
    return found == releases.end() ? Json() : *found;
}

void ModelStep::showCheck() {
    const JobDraft::ModelCheck& check = m_draft.model();
    const Json release = chosenRelease();
    m_facts->setFacts(check.passed() ? describeModel(check.facts, m_draft.medium()) : Facts::List());
    m_terms->setText(release.contains("licence_note") ? say(release.at("licence_note").get<Message>()) : QString());
    showVerdict();
    askForParts();
}

void ModelStep::showVerdict() {
    const JobDraft::ModelCheck& check = m_draft.model();
    const Json release = chosenRelease();
    const bool isAbsent = !check.passed() && release.is_object() && !release.value("downloaded", false);
    m_download->setVisible(isAbsent);
    if (isAbsent) {
        m_verdict->setMessage(Tone::Info, Tr::tr("Not downloaded yet. You can go on and see what fits first."));
    } else if (check.waiting) {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Checking the model..."));
    } else if (check.error) {
        m_verdict->setMessage(Tone::Danger, say(*check.error));
    } else if (check.passed()) {
        m_verdict->setMessage(Tone::Success, Tr::tr("This model is complete and ready to finetune."));
    } else if (!check.facts.empty()) {
        m_verdict->setMessage(Tone::Danger, Tr::tr("Part of this model is missing or cut off. Download it again."));
    } else {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Choose the model to start from."));
    }
}

void ModelStep::askForParts() {
    if (std::exchange(m_askedAbout, m_draft.path("model.path")) != m_draft.path("model.path")) {
        clearLayout(*m_parts);
        m_askedFor.clear();
    }
    const Json& facts = m_draft.model().facts;
    for (const Setting& setting : allSettings()) {
        const QString key = QString::fromStdString(setting.key);
        if (!key.startsWith("model.") || key == "model.path" || m_askedFor.contains(key)) continue;
        const bool isNeeded = key == "model.variant"
                                  ? facts.value("variants", Json()).size() > 1
                                  : facts.value("needs", Json()).contains(key.section('.', -1).toStdString());
        if (!isNeeded && !m_draft.fixes(setting.key)) continue;
        m_askedFor << key;
        m_parts->addWidget(new SettingField(setting, m_draft));
    }
}

}  // namespace danlu
