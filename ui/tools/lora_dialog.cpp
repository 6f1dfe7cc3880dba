#include "ui/tools/lora_dialog.h"

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>

#include "app/draft/setting_text.h"
#include "app/format.h"
#include "app/preferences/language.h"
#include "app/workspace.h"
#include "protocol/events.h"
#include "protocol/lora_report.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

/// The rows of the form.
enum class LoraField : std::uint8_t { Inputs, Model, Variant, Size, Output };

QString whenToUse(LoraTool tool) {
    switch (tool) {
        case LoraTool::Merge:
            return Tr::tr(
                "Writes a copy of the base model with the LoRAs added in. Use it for a program that cannot "
                "load them, or to train a new job on top of them.");
        case LoraTool::Combine:
            return Tr::tr(
                "Makes one LoRA with the effect of several, each at its own strength. Use it to share a mix "
                "that works as a single file.");
        case LoraTool::Resize:
            return Tr::tr(
                "Keeps the strongest part of a LoRA at a lower rank. Use it to make a file smaller, or to "
                "turn a LoKr or DoRA into a plain LoRA.");
        case LoraTool::Extract:
            return Tr::tr(
                "Makes a LoRA from what a full finetune changed. Use it to share the finetune as a small "
                "file, or to apply it at another strength.");
    }
    return {};
}

template <class Widget>
Widget* namedLoraField(const char* name, const QString& purpose) {
    auto* widget = new Widget;
    widget->setObjectName(name);
    widget->setAccessibleName(purpose);
    return widget;
}

/// Adapters and models both come as files and as folders.
QPushButton* fileOrFolderButton(const char* name, QLineEdit* field) {
    const auto take = [field](const QString& path) {
        if (!path.isEmpty()) field->setText(path);
    };
    return menuButton(
        name, Tr::tr("Choose"),
        {{Tr::tr("Choose a file..."), [=] { take(QFileDialog::getOpenFileName(field->window(), {}, field->text())); }},
         {Tr::tr("Choose a folder..."),
          [=] { take(QFileDialog::getExistingDirectory(field->window(), {}, field->text())); }}});
}

fs::path typedPath(const QLineEdit& field) {
    const QString text = field.text().trimmed();
    if (text.isEmpty()) return {};
    const fs::path path = anchored(text.toStdString());
    return path.has_filename() ? path : path.parent_path();
}

}  // namespace

LoraDialog::LoraDialog(Workspace& workspace, LoraOrder order, QWidget* parent)
    : QDialog(parent),
      m_workspace(workspace),
      m_order(std::move(order)),
      m_inspection(workspace.host),
      m_tool(namedLoraField<QComboBox>("lora-tool", Tr::tr("LoRA tools"))),
      m_about(paragraph({})),
      m_form(new QFormLayout),
      m_inputList(column({})),
      m_add(button("add-lora", Tr::tr("Add another"),
                   [this] {
                       addInput({});
                       refresh();
                   })),
      m_model(namedLoraField<QComboBox>("lora-model", Tr::tr("Base model"))),
      m_variant(namedLoraField<QComboBox>("lora-variant", Tr::tr("Variant"))),
      m_rank(namedLoraField<QSpinBox>("lora-rank", Tr::tr("Rank"))),
      m_error(namedLoraField<QDoubleSpinBox>("lora-error", Tr::tr("Largest error"))),
      m_output(namedLoraField<QLineEdit>("lora-output", Tr::tr("Save as"))),
      m_outcome(new Banner("lora-outcome")),
      m_bar(progressBar()),
      m_show(button("show-lora", Tr::tr("Open folder"), [this] { openInDesktop(m_result.parent_path()); })),
      m_stop(button("stop-lora", Tr::tr("Stop"),
                    [this] {
                        m_engine.cancel();
                        finish({});
                    })),
      m_start(primaryButton("start-lora", Tr::tr("Start"), [this] { start(); })) {
    setWindowTitle(Tr::tr("LoRA tools"));
    m_bar->setAccessibleName(windowTitle());
    m_tool->addItems({Tr::tr("Merge into a base model"), Tr::tr("Combine several"), Tr::tr("Resize"),
                      Tr::tr("Extract from a full finetune")});
    m_tool->setCurrentIndex(static_cast<int>(m_order.tool));
    for (const LoraOrder::Input& input : m_order.inputs) addInput(input);
    if (m_inputs.empty()) addInput({});
    m_form->setSpacing(space::kMedium);
    m_form->addRow(label({}), column({m_inputList, row({m_add, grow()})}));
    m_form->addRow(label(Tr::tr("Base model")), modelRow());
    m_form->addRow(label(Tr::tr("Variant")), m_variant);
    m_form->addRow(label(Tr::tr("Rank")), sizeRow());
    m_form->addRow(label(Tr::tr("Save as")), outputRow());
    m_fields = group(column({m_tool, m_about, m_form}, space::kMedium));
    layOutPage(*this,
               {label(windowTitle(), TextRole::Title), grow(scrolling(column({m_fields, grow()}))), m_outcome, m_bar,
                row({m_show, grow(), button("close-lora", Tr::tr("Close"), [this] { reject(); }), m_stop, m_start})});
    m_start->setDefault(true);
    connect(m_tool, &QComboBox::currentIndexChanged, this, [this] {
        m_outcome->clear();
        refresh();
    });
    connect(&m_inspection, &ModelInspection::changed, this, &LoraDialog::offerVariants);
    connect(m_variant, &QComboBox::textActivated, this,
            [this](const QString& variant) { m_order.model["model.variant"] = variant.toStdString(); });
    connect(this, &QDialog::finished, this, [this] { m_engine.cancel(); });
    refresh();
    resize(720, 560);
}

QLayout* LoraDialog::modelRow() {
    m_model->setEditable(true);
    m_model->setInsertPolicy(QComboBox::NoInsert);
    m_model->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    for (const ComponentReport& found : m_workspace.models.listing().found) {
        const QString name =
            found.release ? QString::fromStdString(*found.release) : toQString(found.model.value_or(""));
        if (found.model && m_model->findText(name) < 0) m_model->addItem(name);
    }
    m_model->setCurrentIndex(-1);
    m_model->setEditText(QString::fromStdString(m_order.model.value("model.path", "")));
    connect(m_model, &QComboBox::editTextChanged, this, &LoraDialog::chooseModel);
    return row({grow(m_model), fileOrFolderButton("choose-lora-model", m_model->lineEdit())});
}

QLayout* LoraDialog::sizeRow() {
    m_rank->setRange(0, 1024);
    m_rank->setSpecialValueText(Tr::tr("Automatic"));
    m_error->setRange(0, 99);
    m_error->setDecimals(0);
    m_error->setSuffix("%");
    m_error->setSpecialValueText(Tr::tr("Any"));
    m_error->setToolTip(
        plainToolTip(Tr::tr("Takes the lowest rank that loses no more than this share of the change.")));
    connect(m_rank, &QSpinBox::valueChanged, this, &LoraDialog::refresh);
    connect(m_error, &QDoubleSpinBox::valueChanged, this, &LoraDialog::refresh);
    return row({m_rank, label(Tr::tr("Largest error")), m_error, grow()}, space::kMedium);
}

QLayout* LoraDialog::outputRow() {
    connect(m_output, &QLineEdit::textChanged, this, &LoraDialog::refresh);
    return row({grow(m_output), button("choose-lora-output", Tr::tr("Choose a folder..."), [this] {
                    const QString folder =
                        QFileDialog::getExistingDirectory(this, {}, toQString(m_order.output.parent_path()));
                    if (!folder.isEmpty() && !m_order.inputs.empty())
                        m_output->setText(toQString(m_order.suggestedOutput(toPath(folder))));
                })});
}

void LoraDialog::addInput(const LoraOrder::Input& input) {
    auto* path = namedLoraField<QLineEdit>("lora-input", Tr::tr("A file or a folder"));
    path->setPlaceholderText(path->accessibleName());
    path->setText(toQString(input.path));
    auto* strength = namedLoraField<QDoubleSpinBox>("lora-strength", Tr::tr("Strength"));
    strength->setRange(-10, 10);
    strength->setSingleStep(0.1);
    strength->setPrefix(strength->accessibleName() + " ");
    strength->setValue(input.strength);
    connect(path, &QLineEdit::textChanged, this, &LoraDialog::refresh);
    connect(strength, &QDoubleSpinBox::valueChanged, this, &LoraDialog::refresh);
    m_inputs.push_back({group(row({grow(path), fileOrFolderButton("choose-lora", path), strength})), path, strength});
    m_inputList->addWidget(m_inputs.back().whole);
}

void LoraDialog::chooseModel(const QString& text) {
    // The other keys belonged to the model before.
    m_order.model = Json::object();
    JobFile job;
    if (const QString name = text.trimmed(); !name.isEmpty()) {
        job.set("model.path", name.toStdString());
        m_order.model["model.path"] = job.at("model.path");
    }
    m_inspection.inspect(job);
}

void LoraDialog::offerVariants() {
    m_variant->clear();
    // Only where the files do not tell.
    if (m_inspection.report() && m_inspection.error() && m_inspection.error()->code == "model_variant_needed") {
        for (const std::string& variant : m_inspection.report()->variants)
            m_variant->addItem(QString::fromStdString(variant));
    }
    m_variant->setCurrentIndex(-1);
    refresh();
}

void LoraDialog::refresh() {
    m_order.tool = static_cast<LoraTool>(m_tool->currentIndex());
    m_order.inputs.clear();
    for (const InputRow& input : m_inputs) {
        const bool counts = m_order.takesSeveral() || &input == &m_inputs.front();
        input.whole->setVisible(counts);
        input.strength->setVisible(m_order.tool != LoraTool::Extract);
        if (const fs::path path = typedPath(*input.path); counts && !path.empty())
            m_order.inputs.push_back({path, input.strength->value()});
    }
    m_order.rank = m_rank->value();
    m_order.largestError = m_error->value() / 100;
    const fs::path suggestion = m_order.suggestedOutput(m_workspace.preferences.jobsFolder());
    m_output->setPlaceholderText(toQString(suggestion));
    m_order.output = typedPath(*m_output).empty() ? suggestion : typedPath(*m_output);

    const auto rowOf = [](LoraField field) { return static_cast<int>(field); };
    static_cast<QLabel*>(m_form->itemAt(rowOf(LoraField::Inputs), QFormLayout::LabelRole)->widget())
        ->setText(m_order.tool == LoraTool::Extract ? Tr::tr("Finetuned model") : "LoRA");
    m_form->setRowVisible(rowOf(LoraField::Variant), m_variant->count() > 0);
    m_form->setRowVisible(rowOf(LoraField::Size), m_order.tool != LoraTool::Merge);
    m_about->setText(whenToUse(m_order.tool));
    m_model->lineEdit()->setPlaceholderText(m_order.needsModel()
                                                ? Tr::tr("A file or a folder")
                                                : Tr::tr("Only for a DoRA, or files with different layers"));
    m_rank->setSpecialValueText(m_order.tool == LoraTool::Resize && m_order.largestError == 0 ? Tr::tr("Choose")
                                                                                              : Tr::tr("Automatic"));
    m_add->setVisible(m_order.takesSeveral());
    m_fields->setEnabled(!m_isRunning);
    m_bar->setVisible(m_isRunning);
    m_stop->setVisible(m_isRunning);
    m_show->setVisible(!m_result.empty());
    m_start->setEnabled(!m_isRunning && m_order.isComplete());
}

void LoraDialog::start() {
    m_isRunning = true;
    m_result.clear();
    m_outcome->clear();
    setProgress(*m_bar, 0, 0);
    refresh();
    const auto noteProgress = [this](const Json& line) {
        const std::optional<TimedEvent> timed = parseEvent(line);
        if (const auto* phase = timed ? std::get_if<PhaseProgress>(&timed->event) : nullptr)
            setProgress(*m_bar, phase->done, phase->total);
    };
    m_engine.ask<LoraReport>(m_workspace.host, m_order.call(), std::bind_front(&LoraDialog::finish, this),
                             noteProgress);
}

void LoraDialog::finish(const EngineAnswer<LoraReport>& answer) {
    m_isRunning = false;
    if (answer.error) {
        m_outcome->setMessage(Tone::Danger, say(*answer.error));
    } else if (answer.report) {
        QStringList sentences;
        for (const Message& sentence : answer.report->summary()) sentences << say(sentence);
        for (const Message& warning : answer.report->warnings) sentences << say(warning);
        m_outcome->setMessage(answer.report->warnings.empty() ? Tone::Success : Tone::Warning, sentences.join('\n'));
        m_result = answer.report->paths.at(0);
    }
    refresh();
}

void showLoraTools(Workspace& workspace, QWidget* window, LoraOrder order) {
    auto* dialog = new LoraDialog(workspace, std::move(order), window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->show();
}

}  // namespace danlu
