#include "ui/wizard/model/model_list.h"

#include <QFileDialog>
#include <QScrollArea>
#include <algorithm>
#include <set>

#include "app/format.h"
#include "app/media.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "ui/media/presentation.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/option_card.h"

namespace danlu {
namespace {

constexpr const char* kModelProperty = "model";

std::pair<Tone, QString> describeOutlook(const std::optional<ModelSurvey::Outlook>& outlook) {
    constexpr double kTooLong = 48 * 3600;
    if (!outlook) return {Tone::Neutral, {}};
    if (!outlook->fits) return {Tone::Danger, outlook->lacksRam ? Tr::tr("Needs more RAM") : Tr::tr("Does not fit")};
    return {outlook->seconds > kTooLong ? Tone::Warning : Tone::Success,
            Tr::tr("Fits · about %1").arg(formatDuration(outlook->seconds))};
}

QLabel* listHeading(const QString& title) {
    QLabel* heading = label(title, TextRole::Strong);
    heading->setContentsMargins(0, space::kTiny, 0, 0);
    return heading;
}

}  // namespace

ModelList::ModelList(JobDraft& draft) : m_draft(draft), m_cards(column({})) {
    setLayout(column({scrolling(column({m_notice, m_cards, buildOwn(), grow()}))}));
    connect(m_choices, &QButtonGroup::buttonClicked, &m_typing, &QTimer::stop);
    connect(&draft.form(), &JobForm::changed, this, &ModelList::list);
    connect(&draft.library(), &ModelLibrary::changed, this, &ModelList::list);
    connect(&draft.machines(), &Machines::changed, this, &ModelList::list);
    draft.survey().surveyFor(this);
    list();
}

QWidget* ModelList::buildOwn() {
    m_own = option("model-own", Tr::tr("Another model"));
    m_choices->addButton(m_own);
    m_path->setObjectName("model-path");
    m_path->setAccessibleName(Tr::tr("Model folder or file"));
    m_path->setPlaceholderText(Tr::tr("A path, or a repository as owner/name"));
    m_path->setAcceptDrops(false);  // The window takes the drop.
    const auto take = [this](const QString& path) {
        if (path.isEmpty()) return;
        m_path->setText(path);
        chooseTyped();
    };
    QPushButton* folder = button("browse-model", Tr::tr("Folder..."), [this, take] {
        take(QFileDialog::getExistingDirectory(window(), Tr::tr("Choose a model folder"), m_path->text()));
    });
    QPushButton* file = button("browse-model-file", Tr::tr("File..."), [this, take] {
        take(QFileDialog::getOpenFileName(window(), Tr::tr("Choose the model's file"), m_path->text()));
    });
    connect(m_own, &QRadioButton::clicked, this, &ModelList::chooseTyped);
    m_typing.setSingleShot(true);
    connect(&m_typing, &QTimer::timeout, this, &ModelList::chooseTyped);
    connect(m_path, &QLineEdit::textEdited, this, [this] {
        m_own->setChecked(true);
        m_draft.form().chooseModel({});
        m_typing.start(std::chrono::milliseconds(600));
    });
    return optionCard(m_own, column({m_aboutOwn, row({grow(m_path), folder, file})}));
}

void ModelList::chooseTyped() {
    m_own->setChecked(true);
    const QString text = m_path->text().trimmed();
    const std::string repository = repositoryNamedBy(text);
    repository.empty() ? m_draft.form().chooseModel(toPath(text)) : m_draft.form().chooseRelease(repository);
}

void ModelList::addCards(const std::vector<ReleaseInfo>& releases, const std::vector<ComponentReport>& files,
                         bool hasStarter) {
    const ListedMachine* other = m_draft.machine();
    const auto isAtHand = [this](const ReleaseInfo& release) { return m_draft.isDownloaded(release); };
    const bool hasOwn = hasStarter || !files.empty();
    if (std::ranges::any_of(releases, isAtHand) || (hasOwn && other == nullptr))
        m_cards->addWidget(
            listHeading(other != nullptr ? Tr::tr("On %1").arg(other->name()) : Tr::tr("On this computer")));
    for (const ReleaseInfo& release : releases) {
        if (isAtHand(release)) m_cards->addWidget(releaseCard(release));
    }
    if (hasOwn && other != nullptr)
        m_cards->addWidget(listHeading(Tr::tr("On this computer, to be sent with the job")));
    std::set<fs::path> seen;
    for (const ComponentReport& file : files) {
        const auto like = std::ranges::find(releases, file.variant, &ReleaseInfo::variant);
        if (seen.insert(file.model.value()).second)
            m_cards->addWidget(fileCard(file, like == releases.end() ? "" : like->name));
    }
    if (hasStarter) {
        QRadioButton* starter = addChoice("model-starter", Tr::tr("The starter"), kStarter);
        connect(starter, &QRadioButton::clicked, this, [this] { m_draft.form().chooseModel(kStarter); });
        m_cards->addWidget(
            modelCard(starter, Tr::tr("A miniature for learning the app. It draws only small shapes."), {}, false));
    }
    if (!std::ranges::all_of(releases, isAtHand))
        m_cards->addWidget(listHeading(other != nullptr ? Tr::tr("To download there") : Tr::tr("To download")));
    for (const ReleaseInfo& release : releases) {
        if (!isAtHand(release)) m_cards->addWidget(releaseCard(release));
    }
}

void ModelList::list() {
    const JobForm& form = m_draft.form();
    // Without a goal, every medium's models are on offer.
    const WizardPresentation words = presentationOf(form.fixes("goal") ? form.medium() : mediumOfGoal({})).wizard;
    const std::vector<ReleaseInfo> releases = m_draft.survey().releases();
    std::vector<ComponentReport> files = m_draft.library().listing().found;
    std::erase_if(files, [&](const ComponentReport& file) {
        return !file.model || file.problem || file.release ||
               std::ranges::count(releases, file.family, &ReleaseInfo::family) == 0;
    });
    const std::optional<Message>& failure = m_draft.library().scanError();
    if (m_draft.library().isScanning()) {
        m_notice->setMessage(Tone::Neutral, releases.empty() ? Tr::tr("Looking for models...") : QString());
    } else {
        m_notice->setMessage(Tone::Warning, failure ? say(*failure) : QString());
    }
    QStringList listed{words.aboutOwnModel, form.machine()};
    for (const ReleaseInfo& release : releases) {
        listed << QString::fromStdString(release.name)
               << QString::number(m_draft.isDownloaded(release) ? 0 : m_draft.library().editionOf(release).bytes);
    }
    for (const ComponentReport& file : files) listed << toQString(file.path);
    if (std::exchange(m_listed, listed) == listed) return markChoice();

    m_aboutOwn->setText(words.aboutOwnModel);
    const bool hadFocus =
        isAncestorOf(window()->focusWidget()) && !m_own->parentWidget()->isAncestorOf(window()->focusWidget());
    if (hadFocus) setFocus();
    for (QAbstractButton* old : m_choices->buttons()) {
        if (old != m_own) m_choices->removeButton(old);
    }
    clearLayout(*m_cards);
    addCards(releases, files, words.hasStarter);
    // New widgets would take the keyboard last, after the page's buttons.
    for (QAbstractButton* choice : m_choices->buttons()) {
        if (choice != m_own) setTabOrder(m_own, choice);
    }
    markChoice();
    QTimer::singleShot(std::chrono::milliseconds(50), this, [this, hadFocus] {
        QAbstractButton* chosen = m_choices->checkedButton();
        if (chosen == nullptr) return;
        if (hadFocus) chosen->setFocus();
        findChild<QScrollArea*>()->ensureWidgetVisible(chosen->parentWidget(), 0, 0);
    });
}

QRadioButton* ModelList::addChoice(const QString& name, const QString& title, const fs::path& model) {
    QRadioButton* choice = option(name, title);
    choice->setFont(fontFor(TextRole::Strong));
    choice->setProperty(kModelProperty, toQString(model));
    m_choices->addButton(choice);
    return choice;
}

QWidget* ModelList::releaseCard(const ReleaseInfo& release) {
    const std::string& name = release.name;
    QRadioButton* choice = addChoice(QString::fromStdString(name), QString::fromStdString(release.title), name);
    connect(choice, &QRadioButton::clicked, this, [this, name] { m_draft.form().chooseRelease(name); });
    QString about = release.about ? say(*release.about) : QString::fromStdString(release.licence);
    if (!m_draft.isDownloaded(release)) about.prepend(formatSize(m_draft.library().editionOf(release).bytes) + " · ");
    return modelCard(choice, about, name, true);
}

QWidget* ModelList::fileCard(const ComponentReport& file, const std::string& likeRelease) {
    const fs::path model = file.model.value();
    QRadioButton* choice =
        addChoice("found:" + toQString(file.path.filename()), QString::fromStdString(file.title), model);
    choice->setToolTip(plainToolTip(toQString(model)));
    connect(choice, &QRadioButton::clicked, this, [this, model] { m_draft.form().chooseModel(model); });
    const QStringList facts{QString::fromStdString(file.type), formatSize(file.bytes), formatPath(model.parent_path())};
    return modelCard(choice, facts.join(" · "), likeRelease, false);
}

QWidget* ModelList::modelCard(QRadioButton* choice, const QString& about, const std::string& release,
                              bool isThatRelease) {
    auto* outlook = new Badge;
    auto* advice = new Badge;
    outlook->setObjectName("outlook:" + choice->objectName());
    advice->setObjectName("recommended:" + choice->objectName());
    advice->setStatus(Tone::Info, Tr::tr("Recommended"));
    QWidget* whole =
        optionCard(choice, column({paragraph(about, TextRole::Muted)}), group(row({advice, outlook}, space::kTiny)));
    const auto follow = [this, outlook, advice, release, isThatRelease] {
        const auto [tone, text] = describeOutlook(release.empty() ? std::nullopt : m_draft.survey().outlookOf(release));
        outlook->setStatus(tone, text);
        outlook->setHidden(text.isEmpty());
        advice->setVisible(isThatRelease && m_draft.survey().recommended() == release);
    };
    connect(&m_draft.survey(), &ModelSurvey::changed, whole, follow);
    connect(&m_draft.form(), &JobForm::changed, whole, follow);
    follow();
    return whole;
}

void ModelList::markChoice() {
    const QString model = toQString(m_draft.form().path("model.path"));
    if (model.isEmpty() || m_path->hasFocus()) return;
    for (QAbstractButton* choice : m_choices->buttons()) {
        if (choice->property(kModelProperty) != model) continue;
        // It stood there only until the list had come.
        if (m_path->text() == model) m_path->clear();
        return choice->setChecked(true);
    }
    m_own->setChecked(true);
    m_path->setText(model);
}

}  // namespace danlu
