#include "ui/wizard/setting_field.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <utility>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kEditorWidth = 184;

QString automatic(const QString& value) {
    return value.isEmpty() ? Tr::tr("Automatic") : Tr::tr("Automatic (%1)").arg(value);
}

bool needsFullWidth(const Setting& setting) {
    using enum SettingKind;
    const SettingKind kind = setting.kind;
    return kind != Integer && kind != Number && kind != Text && kind != Choice && kind != ModelChoice &&
           kind != ChoiceOrCounts;
}

}  // namespace

SettingField::SettingField(const Setting& setting, JobDraft& draft)
    : m_setting(setting), m_draft(draft), m_note(paragraph({}, TextRole::Caption)) {
    QWidget* editor = buildEditor();
    editor->setObjectName(QString::fromStdString(setting.key));
    editor->setAccessibleName(say(setting.label()));
    editor->setAccessibleDescription(say(setting.help()));
    QLabel* name = label(say(setting.label()));
    name->setToolTip(editor->objectName());
    QBoxLayout* words = column({name, m_note}, 0);
    if (needsFullWidth(setting)) {
        QBoxLayout* line = row({grow(editor)});
        if (setting.kind == SettingKind::Path) line->addWidget(buildBrowser());
        setLayout(column({words, line}, space::kTiny));
    } else {
        editor->setFixedWidth(kEditorWidth);
        setLayout(row({grow(words), editor}, space::kLarge));
    }
    draft.watch(this, [this] { refresh(); });
    refresh();
}

bool SettingField::mentions(const QString& words) const {
    const QStringList texts{QString::fromStdString(m_setting.key), say(m_setting.label()), say(m_setting.help())};
    return texts.join('\n').contains(words.trimmed(), Qt::CaseInsensitive);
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
    m_show = [line](const QString& entered, const SettingValue& value) {
        if (line->text() != entered) line->setText(entered);
        line->setPlaceholderText(automatic(value == "auto" ? QString() : value.text()));
    };
    return line;
}

QWidget* SettingField::buildLines() {
    auto* box = new QPlainTextEdit(m_draft.form().entered(m_setting.key));
    box->setTabChangesFocus(true);
    box->setFixedHeight((3 * fontMetrics().lineSpacing()) + space::kLarge + space::kTiny);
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
    box->addItem(automatic({}), QString());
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
        box->setItemText(0, automatic(value == "auto" ? QString() : value.described()));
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
    QWidget* boxes = group(row({}, space::kLarge));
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
    m_show = [boxes](const QString& entered, const SettingValue& /*automatic*/) {
        for (QCheckBox* box : boxes->findChildren<QCheckBox*>())
            box->setChecked(entered.split('\n').contains(box->objectName()));
    };
    return boxes;
}

void SettingField::refresh() {
    const std::optional<Message> refusal = m_draft.form().refusal(m_setting.key);
    m_note->setText(say(refusal.value_or(m_setting.help())));
    setTextColor(*m_note, refusal ? theme().danger : theme().muted);
    const QString entered = m_draft.form().entered(m_setting.key);
    m_show(entered, entered.isEmpty() ? m_draft.resolved(m_setting.key) : SettingValue(m_setting.key));
}

}  // namespace danlu
