#include "ui/wizard/settings/setting_field.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <algorithm>
#include <array>
#include <utility>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kEditorWidth = 184;

/// Left empty, these are not chosen by Danlu: the job goes without.
bool isOptionalExtra(const std::string& key) {
    constexpr auto kKeys =
        std::to_array<std::string_view>({"train.initial_lora", "train.trigger_word", "train.hours", "data.caption",
                                         "preview.turbo", "preview.reference", "preview.reference_text",
                                         "export.reference", "data.mask_folder", "train.preservation_class"});
    return std::ranges::count(kKeys, key) > 0;
}

/// A medium may have a word of its own: a voice's prompts are sentences to speak.
QString labelFor(const Setting& setting, Medium medium) {
    const Message own{setting.label().code + "." + nameOf(medium)};
    return say(own.category() == MessageCategory::Label ? own : setting.label());
}

}  // namespace

bool SettingField::isWide(const Setting& setting) {
    using enum SettingKind;
    const SettingKind kind = setting.kind;
    if (kind == Text)
        return setting.key == "preview.negative" || setting.key == "preview.reference_text" ||
               setting.key == "data.caption";
    return kind != Integer && kind != Number && kind != Choice && kind != ModelChoice && kind != ChoiceOrCounts;
}

SettingField::SettingField(const Setting& setting, JobDraft& draft, Look look)
    : m_setting(setting), m_draft(draft), m_look(look), m_note(paragraph({}, TextRole::Caption)) {
    QWidget* editor = buildEditor();
    editor->setObjectName(QString::fromStdString(setting.key));
    editor->setAccessibleName(labelFor(setting, draft.form().medium()));
    editor->setAccessibleDescription(say(setting.help()));
    m_note->setObjectName("note:" + editor->objectName());
    QLabel* name = elidedLabel(editor->accessibleName());
    name->setToolTip(editor->objectName());
    if (look == Look::Explained && !isWide(setting)) {
        editor->setFixedWidth(kEditorWidth);
        setLayout(row({grow(column({name, m_note}, 0)), editor}, space::kLarge));
    } else {
        QBoxLayout* line = row({grow(editor)});
        if (setting.kind == SettingKind::Path) line->addWidget(buildBrowser());
        editor->setSizePolicy(QSizePolicy::Ignored, editor->sizePolicy().verticalPolicy());
        setLayout(look == Look::Compact ? column({name, line, m_note, grow()}, space::kTiny)
                                        : column({column({name, m_note}, 0), line}, space::kTiny));
    }
    if (look == Look::Compact) {
        name->setToolTip({});
        setToolTip(plainToolTip(say(setting.help())));
    }
    draft.watch(this, [this] { refresh(); });
    refresh();
}

QString SettingField::placeholderFor(const QString& value) const {
    if (value.isEmpty()) return isOptionalExtra(m_setting.key) ? Tr::tr("None") : Tr::tr("Automatic");
    // A default that is always the same is no choice of Danlu's.
    const bool isFixed = m_look == Look::Compact && !m_setting.fallback.is_null();
    return isFixed ? value : Tr::tr("Automatic (%1)").arg(value);
}

QWidget* SettingField::buildEditor() {
    using enum SettingKind;
    const SettingKind kind = m_setting.kind;
    if (kind == Choice || kind == ModelChoice || kind == ChoiceOrCounts) return buildChoice();
    if (kind == ChoiceList) return buildChoiceList();
    return kind == TextList || kind == Sources ? buildLines() : buildLine();
}

QWidget* SettingField::buildBrowser() {
    const auto take = [this](const QString& path) {
        if (!path.isEmpty()) m_draft.form().enter(m_setting.key, path);
    };
    const QString title = say(m_setting.label());
    return menuButton("browse", Tr::tr("Browse..."),
                      {{Tr::tr("File..."), [=, this] { take(QFileDialog::getOpenFileName(window(), title)); }},
                       {Tr::tr("Folder..."), [=, this] { take(QFileDialog::getExistingDirectory(window(), title)); }}});
}

QWidget* SettingField::buildLine() {
    auto* line = new QLineEdit;
    line->setAcceptDrops(m_setting.key != "preview.reference");  // The window takes a dropped recording.
    connect(line, &QLineEdit::textEdited, this,
            [this](const QString& text) { m_draft.form().enter(m_setting.key, text); });
    m_show = [this, line](const QString& entered, const SettingValue& value) {
        if (line->text() != entered) line->setText(entered);
        line->setPlaceholderText(placeholderFor(value == "auto" ? QString() : value.text()));
    };
    return line;
}

QWidget* SettingField::buildLines() {
    auto* box = new QPlainTextEdit(m_draft.form().entered(m_setting.key));
    box->setTabChangesFocus(true);
    box->setFixedHeight(((m_look == Look::Compact ? 2 : 3) * fontMetrics().lineSpacing()) + space::kLarge +
                        space::kTiny);
    connect(box, &QPlainTextEdit::textChanged, this,
            [this, box] { m_draft.form().enter(m_setting.key, box->toPlainText()); });
    m_show = [box](const QString& entered, const SettingValue& values) {
        const QSignalBlocker quiet(box);
        if (box->toPlainText() != entered) box->setPlainText(entered);
        box->setPlaceholderText(values.isEmpty() ? Tr::tr("One on each line") : values.text());
        box->viewport()->update();
    };
    return box;
}

QWidget* SettingField::buildChoice() {
    auto* box = new QComboBox;
    box->addItem(QString(), QString());
    connect(box, &QComboBox::currentIndexChanged, this,
            [this, box] { m_draft.form().enter(m_setting.key, box->currentData().toString()); });
    m_show = [this, box](const QString& entered, const SettingValue& value) {
        const QSignalBlocker quiet(box);
        offerChoices(*box);
        // Such as blocks by mode, which only an alternative or an earlier job gives.
        if (!entered.isEmpty() && entered != "auto" && box->findData(entered) < 0) {
            box->addItem(m_draft.resolved(m_setting.key).described(), entered);
        }
        box->setCurrentIndex(std::max(0, box->findData(entered)));
        box->setItemText(0, placeholderFor(value == "auto" ? QString() : value.described()));
        box->setToolTip(m_look == Look::Compact ? QString() : plainToolTip(box->currentText()));
    };
    return box;
}

void SettingField::offerChoices(QComboBox& box) {
    const std::vector<std::string> choices = m_draft.choicesOf(m_setting);
    if (std::exchange(m_offered, choices) == choices) return;
    while (box.count() > 1) box.removeItem(1);
    for (const std::string& choice : choices) {
        if (choice != "auto") box.addItem(formatChoice(m_setting.key, choice), QString::fromStdString(choice));
    }
}

QWidget* SettingField::buildChoiceList() {
    QWidget* boxes = group(row({}, space::kMedium));
    const auto collect = [this, boxes] {
        QStringList ticked;
        for (const QCheckBox* box : boxes->findChildren<QCheckBox*>()) {
            if (box->isChecked()) ticked << box->objectName();
        }
        m_draft.form().enter(m_setting.key, ticked.join('\n'));
    };
    for (const std::string& choice : m_setting.choices) {
        auto* box = new QCheckBox(formatChoice(m_setting.key, choice));
        box->setObjectName(QString::fromStdString(choice));
        connect(box, &QCheckBox::clicked, this, collect);
        boxes->layout()->addWidget(box);
    }
    boxes->layout()->setAlignment(Qt::AlignLeft);
    // While the choice is Danlu's, the ticks show it, and a click starts from there.
    m_show = [boxes](const QString& entered, const SettingValue& automatic) {
        const QStringList ticked = (entered.isEmpty() ? automatic.text() : entered).split('\n');
        for (QCheckBox* box : boxes->findChildren<QCheckBox*>()) box->setChecked(ticked.contains(box->objectName()));
    };
    return boxes;
}

QString SettingField::remark() const {
    const JobForm& form = m_draft.form();
    if (const auto swept = form.sweep().find(m_setting.key); swept != form.sweep().end())
        return Tr::tr("%1 values to compare").arg(swept->second.size());
    if (m_setting.key != "data.frames" || !form.fixes(m_setting.key) || m_draft.plan().isWaiting()) return {};
    const SettingValue used = m_draft.used(m_setting.key);
    return used == m_draft.resolved(m_setting.key) ? QString() : Tr::tr("%1 frames will train.").arg(used.text());
}

void SettingField::refresh() {
    std::optional<Message> refusal = m_draft.form().refusal(m_setting.key);
    if (refusal && refusal->code == "setting_invalid")
        refusal = Message{"field_invalid", {{"expected", refusal->arguments.value("expected", Json(""))}}};
    const QString said = refusal ? say(*refusal) : remark();
    m_note->setText(said.isEmpty() ? say(m_setting.help()) : said);
    m_note->setHidden(said.isEmpty() && m_look == Look::Compact);
    setTextColor(*m_note, refusal ? theme().danger : (said.isEmpty() ? theme().muted : theme().info));
    const QString entered = m_draft.form().entered(m_setting.key);
    const bool isOpen = entered.isEmpty() && !m_draft.form().fixes(m_setting.key);
    m_show(entered, isOpen ? m_draft.used(m_setting.key) : SettingValue(m_setting.key));
}

}  // namespace danlu
