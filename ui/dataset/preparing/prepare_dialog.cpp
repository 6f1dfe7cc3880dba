#include "ui/dataset/preparing/prepare_dialog.h"

#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "dataset/edit/dialogue.h"
#include "dataset/edit/drafts.h"
#include "dataset/parts/splitting.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QCheckBox* stepBox(const char* name, const QString& text, bool isTicked) {
    auto* box = new QCheckBox(text);
    box->setObjectName(name);
    box->setChecked(isTicked && !text.isEmpty());
    if (text.isEmpty()) box->hide();
    return box;
}

void listLanguages(QComboBox& box, DraftKind kind, Language own) {
    if (kind == DraftKind::Transcript) box.addItem(Tr::tr("Detect it"), QString());
    box.addItem("English", "en");
    box.addItem("简体中文", "zh");
    if (kind == DraftKind::Caption) return box.setCurrentIndex(own == Language::Chinese ? 1 : 0);
    for (const auto& [name, code] : {std::pair("繁體中文", "zh-TW"),
                                     {"日本語", "ja"},
                                     {"한국어", "ko"},
                                     {"Deutsch", "de"},
                                     {"Español", "es"},
                                     {"Français", "fr"},
                                     {"Italiano", "it"},
                                     {"Русский", "ru"}})
        box.addItem(name, code);
}

}  // namespace

PrepareDialog::PrepareDialog(Workspace& workspace, DatasetModel& dataset, PreparingStyle style, QWidget* parent)
    : QDialog(parent),
      m_workspace(workspace),
      m_dataset(dataset),
      m_style(std::move(style)),
      m_modelHint(paragraph(m_style.modelHint, TextRole::Caption)),
      m_start(primaryButton("start-preparing", {}, [this] { start(); })) {
    constexpr int kWidth = 600;
    setObjectName("prepare-dialog");
    setWindowTitle(Tr::tr("Prepare this dataset"));
    setAttribute(Qt::WA_DeleteOnClose);
    const std::vector<DatasetItem>& items = dataset.items();
    const bool lacksTexts = std::ranges::any_of(items, [](const DatasetItem& item) { return wantsDraft(item); });
    // The scenes of a captioned video have no captions of their own, and a model cuts a recording better than its
    // pauses.
    const auto willBeCut = [](const DatasetItem& item) { return canBeSplit(item) && item.seconds() > 10; };
    m_split = stepBox("prepare-split", m_style.split, std::ranges::any_of(items, canBeSplit));
    m_check = stepBox("prepare-check", m_style.check, true);
    m_draft = stepBox("prepare-draft", m_style.draft, lacksTexts || std::ranges::any_of(items, willBeCut));
    m_drafting = buildDrafting();
    const auto lacksWords = [](const DatasetItem& item) {
        return item.isClipWithSound() && !hasDialogue(item.trainedCaption());
    };
    const bool hasSound = std::ranges::any_of(items, &DatasetItem::isClipWithSound);
    // A model without sound would read the words as part of the description.
    m_words = stepBox("prepare-words", hasSound ? m_style.spokenWords : QString(),
                      dataset.target().geometry.hasSound() && std::ranges::any_of(items, lacksWords));
    m_transcriberRow = buildTranscriber();
    QLabel* promise = paragraph(Tr::tr("Your videos, pictures and recordings are not changed. What a model writes is "
                                       "marked as a draft, and can be taken back."),
                                TextRole::Muted);
    promise->setFixedWidth(kWidth - 2 * space::kPage);
    QPushButton* cancel = button("cancel-preparing", Tr::tr("Cancel"), [this] { reject(); });
    layOutPage(*this, {promise, column({m_split, m_check, m_draft}, space::kTiny), m_drafting,
                       column({m_words, m_transcriberRow}, space::kTiny), m_notes, row({grow(), cancel, m_start})});
    layout()->setSizeConstraint(QLayout::SetFixedSize);
    cancel->setAutoDefault(false);
    m_start->setDefault(true);

    for (QCheckBox* box : {m_split, m_check, m_draft, m_words})
        connect(box, &QCheckBox::toggled, this, &PrepareDialog::reconsider);
    m_typingPause.setSingleShot(true);
    m_typingPause.setInterval(std::chrono::milliseconds(400));
    connect(&m_typingPause, &QTimer::timeout, this, &PrepareDialog::askForNotes);
    reconsider();
}

QWidget* PrepareDialog::buildDrafting() {
    auto* form = new QFormLayout;
    // In a form that has hidden rows, a label that wraps gets a wrong height.
    QWidget* rows = group(column({m_modelHint, form}));
    rows->layout()->setContentsMargins(space::kPage, 0, 0, 0);
    form->setVerticalSpacing(space::kTiny);
    m_model = new ModelChoice(*form, m_style.kind, m_workspace.host, m_workspace.preferences);
    m_language->setObjectName("drafting-language");
    listLanguages(*m_language, m_style.kind, m_workspace.preferences.language());
    form->addRow(Tr::tr("Language"), m_language);
    if (m_style.kind == DraftKind::Caption) addCaptionRows(*form);
    m_replace = stepBox("prepare-replace", Tr::tr("Also replace the texts that are there, mine included"), false);
    form->addRow(QString(), m_replace);
    connect(m_model, &ModelChoice::changed, this, &PrepareDialog::reconsider);
    connect(m_language, &QComboBox::currentIndexChanged, this, &PrepareDialog::reconsider);
    return rows;
}

QWidget* PrepareDialog::buildTranscriber() {
    auto* form = new QFormLayout;
    QWidget* rows = group(form);
    form->setContentsMargins(space::kPage, 0, 0, 0);
    if (m_words->text().isEmpty()) return rows;
    m_transcriber = new ModelChoice(*form, DraftKind::Transcript, m_workspace.host, m_workspace.preferences);
    rows->findChild<QComboBox*>()->setObjectName("words-model");
    const bool hasWords = std::ranges::any_of(m_dataset.items(), [](const DatasetItem& item) {
        return wantsDialogue(item, /*replaces=*/true) && !wantsDialogue(item);
    });
    m_replaceWords = stepBox("prepare-replace-words", Tr::tr("Also replace the words that were added before"), false);
    form->addRow(QString(), m_replaceWords);
    form->setRowVisible(m_replaceWords, hasWords);
    connect(m_transcriber, &ModelChoice::changed, this, &PrepareDialog::reconsider);
    return rows;
}

void PrepareDialog::addCaptionRows(QFormLayout& form) {
    const Json& job = m_dataset.job().values();
    m_goal = new QComboBox;
    m_goal->setObjectName("drafting-goal");
    m_goal->addItem(Tr::tr("A style: say what is shown, not how it looks"), "style");
    m_goal->addItem(Tr::tr("A subject: name it by the trigger word, not by its looks"), "subject");
    if (m_style.offersMotion) m_goal->addItem(Tr::tr("A motion: describe the scene, not the motion"), "motion");
    m_goal->addItem(Tr::tr("Anything: describe all of it"), QString());
    const int index = m_goal->findData(captionGoalOf(job.value("goal", "")));
    m_goal->setCurrentIndex(index >= 0 ? index : m_goal->count() - 1);
    form.addRow(Tr::tr("Goal"), m_goal);
    connect(m_goal, &QComboBox::currentIndexChanged, this, &PrepareDialog::reconsider);

    const auto addField = [&](const char* name, const QString& title, const QString& hint) {
        auto* field = new QLineEdit;
        field->setObjectName(name);
        field->setPlaceholderText(hint);
        form.addRow(title, field);
        connect(field, &QLineEdit::textEdited, this, &PrepareDialog::reconsider);
        return field;
    };
    m_trigger = addField("drafting-trigger", Tr::tr("Trigger word"), Tr::tr("Every caption will hold it"));
    m_trigger->setText(QString::fromStdString(job.value("train.trigger_word", "")));
    m_instruction = addField("drafting-instruction", Tr::tr("Instruction"),
                             Tr::tr("Optional: your own, in place of the goal and the language"));
}

DraftingRequest PrepareDialog::drafting() const {
    DraftingRequest request{
        .kind = m_style.kind, .language = m_language->currentData().toString(), .replaces = m_replace->isChecked()};
    m_model->fill(request);
    if (m_goal == nullptr) return request;
    request.trigger = m_trigger->text().trimmed();
    request.instruction = m_instruction->text().trimmed();
    if (request.instruction.isEmpty()) request.goal = m_goal->currentData().toString();
    return request;
}

DraftingRequest PrepareDialog::spokenWords() const {
    DraftingRequest request{.kind = DraftKind::Transcript, .replaces = m_replaceWords->isChecked()};
    m_transcriber->fill(request);
    // These decide which part of a clip is heard, and where the words go.
    Json values = m_dataset.job().values();
    if (const Target& target = m_dataset.target(); target.geometry.hasSound())
        values.update({{"data.frames", target.source.frames}, {"data.fps", target.source.fps}});
    for (const char* key : {"goal", "data.frames", "data.fps", "data.frame_interval", "data.trim_start",
                            "data.trim_end", "data.caption_lines"}) {
        if (!values.contains(key)) continue;
        const Json& value = values.at(key);
        request.assignments << QString(key) + '=' +
                                   QString::fromStdString(value.is_string() ? value.get<std::string>() : value.dump());
    }
    return request;
}

void PrepareDialog::reconsider() {
    const bool drafts = m_draft->isChecked();
    m_drafting->setVisible(drafts);
    // Transcribing cuts a long recording in any case.
    const bool mustSplit = drafts && m_style.kind == DraftKind::Transcript;
    m_split->setEnabled(!mustSplit);
    if (mustSplit) m_split->setChecked(true);
    m_modelHint->setVisible(!m_model->usesServer());
    m_typingPause.stop();
    m_notesQuery.cancel();
    m_notes->clear();
    const bool listens = m_words->isChecked();
    m_transcriberRow->setVisible(listens);
    const std::int64_t bytes =
        (drafts ? m_model->bytesToDownload() : 0) + (listens ? m_transcriber->bytesToDownload() : 0);
    m_start->setText(bytes > 0 ? Tr::tr("Download %1 and prepare").arg(formatSize(bytes)) : Tr::tr("Prepare"));
    m_start->setEnabled(false);
    if (listens && m_transcriber->failure()) return m_notes->setMessage(Tone::Warning, say(*m_transcriber->failure()));
    if (listens && !m_transcriber->isComplete()) return;
    m_start->setEnabled(!drafts && (m_split->isChecked() || m_check->isChecked() || listens));
    if (!drafts) return;

    const DraftingRequest request = drafting();
    if (m_model->usesServer()) m_start->setText(Tr::tr("Send and prepare"));
    if (const auto refusal = m_model->failure() ? m_model->failure() : request.refusal())
        return m_notes->setMessage(Tone::Warning, say(*refusal));
    if (!m_model->isComplete()) return;
    // Nothing may be sent before the user has been told what will be.
    m_start->setEnabled(!m_model->usesServer());
    if (request.kind == DraftKind::Caption && !request.needsDownload) m_typingPause.start();
}

void PrepareDialog::askForNotes() {
    m_notesQuery.ask<CaptionNotes>(m_workspace.host, drafting().callFor(m_dataset.path(), {"--dry-run"}),
                                   [this](const EngineAnswer<CaptionNotes>& answer) {
                                       m_start->setEnabled(answer.report && !answer.error);
                                       if (answer.error) return m_notes->setMessage(Tone::Danger, say(*answer.error));
                                       if (answer.report) m_notes->setMessage(Tone::Info, sayAll(answer.report->notes));
                                   });
}

void PrepareDialog::start() {
    Preparation::Request request{
        .path = m_dataset.path(),
        .reading = m_dataset.reading(),
        .steps = {
            .splits = m_split->isChecked(), .leavesRecordings = m_draft->isChecked(), .checks = m_check->isChecked()}};
    if (m_draft->isChecked()) {
        request.drafting = drafting();
        m_model->remember();
        const std::string trigger = request.drafting->trigger.toStdString();
        if (!trigger.empty() && trigger != m_dataset.job().values().value("train.trigger_word", ""))
            m_dataset.choose({{"train.trigger_word", trigger}});
    }
    if (m_words->isChecked()) {
        request.spokenWords = spokenWords();
        m_transcriber->remember();
    }
    if (request.steps.checks) m_workspace.preferences.addCheckedDataset(request.path);
    m_workspace.preparation.start(std::move(request));
    accept();
}

}  // namespace danlu
