#include "ui/dataset/preparing/model_choice.h"

#include <QFileDialog>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"

namespace danlu {
namespace {

// No name of a model, and no absolute path, begins like these.
constexpr const char* kFolderEntry = ":folder";
constexpr const char* kServerEntry = ":server";

}  // namespace

ModelChoice::ModelChoice(QFormLayout& form, DraftKind kind, EngineHost& host, Preferences& preferences)
    : QObject(&form), m_form(form), m_kind(kind), m_preferences(preferences) {
    m_box->setObjectName("drafting-model");
    m_box->setPlaceholderText(Tr::tr("Looking for models..."));
    m_box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    form.addRow(Tr::tr("Model"), m_box);
    m_address = addField("server-address", Tr::tr("Address"), Tr::tr("For Ollama: http://localhost:11434"));
    m_serverModel = addField("server-model", Tr::tr("Its model"), Tr::tr("The name of a model that can see pictures"));
    m_key = addField("server-key", Tr::tr("API key"), Tr::tr("If it needs one. Danlu does not store it."));
    m_key->setEchoMode(QLineEdit::Password);
    m_address->setText(preferences.drafting("address"));
    m_serverModel->setText(preferences.drafting("server_model"));
    connect(m_box, &QComboBox::currentIndexChanged, this, &ModelChoice::react);
    m_query.ask<DraftingModelListing>(host, {commandOf(kind), {"--list-models"}},
                                      [this](const EngineAnswer<DraftingModelListing>& answer) {
                                          m_failure = answer.error;
                                          list(answer.report.value_or(DraftingModelListing()));
                                      });
}

QLineEdit* ModelChoice::addField(const char* name, const QString& title, const QString& hint) {
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setPlaceholderText(hint);
    m_form.addRow(title, field);
    m_form.setRowVisible(field, false);
    connect(field, &QLineEdit::textEdited, this, &ModelChoice::changed);
    return field;
}

void ModelChoice::list(const DraftingModelListing& listing) {
    m_listing = listing;
    int usual = -1;
    for (const DraftingModelInfo& model : listing.models) {
        const QString title = QString::fromStdString(model.title).remove("-Video").remove("-Instruct");
        QString text = model.downloaded ? Tr::tr("%1, on this computer").arg(title)
                                        : Tr::tr("%1, %2 to download").arg(title, formatSize(model.bytes));
        if (model.isDefault) text = Tr::tr("%1 (recommended)").arg(text);
        if (model.isDefault) usual = m_box->count();
        m_box->addItem(text, QString::fromStdString(model.name));
    }
    m_box->addItem(Tr::tr("From a folder..."), kFolderEntry);
    if (m_kind == DraftKind::Caption) m_box->addItem(Tr::tr("At an OpenAI-compatible address..."), kServerEntry);
    const QString last = m_preferences.drafting(commandOf(m_kind) + "_model");
    if (last.startsWith('/') && QFileInfo(last).isDir()) return chooseFolder(last);
    m_box->setCurrentIndex(m_box->findData(last) >= 0 ? m_box->findData(last) : usual);
    Q_EMIT changed();
}

void ModelChoice::chooseFolder(const QString& folder) {
    if (m_box->findData(folder) < 0) m_box->addItem(formatPath(toPath(folder)), folder);
    m_box->setCurrentIndex(m_box->findData(folder));
}

void ModelChoice::react() {
    if (chosen() == kFolderEntry) {
        const QString folder = QFileDialog::getExistingDirectory(m_box, Tr::tr("Choose the model's folder"));
        return folder.isEmpty() ? m_box->setCurrentIndex(m_lastIndex) : chooseFolder(folder);
    }
    m_lastIndex = m_box->currentIndex();
    for (QLineEdit* field : {m_address, m_serverModel, m_key}) m_form.setRowVisible(field, usesServer());
    Q_EMIT changed();
}

bool ModelChoice::usesServer() const {
    return chosen() == kServerEntry;
}

bool ModelChoice::isComplete() const {
    if (usesServer()) return !m_address->text().trimmed().isEmpty() && !m_serverModel->text().trimmed().isEmpty();
    return !chosen().isEmpty() && chosen() != kFolderEntry;
}

std::int64_t ModelChoice::bytesToDownload() const {
    const auto found = std::ranges::find(m_listing.models, chosen().toStdString(), &DraftingModelInfo::name);
    return found == m_listing.models.end() || found->downloaded ? 0 : found->bytes;
}

void ModelChoice::fill(DraftingRequest& request) const {
    request.model = usesServer() ? m_serverModel->text().trimmed() : chosen();
    request.needsDownload = bytesToDownload() > 0;
    if (!usesServer()) return;
    request.address = m_address->text().trimmed();
    request.key = m_key->text().trimmed();
}

void ModelChoice::remember() {
    m_preferences.setDrafting(commandOf(m_kind) + "_model", chosen());
    if (!usesServer()) return;
    m_preferences.setDrafting("address", m_address->text().trimmed());
    m_preferences.setDrafting("server_model", m_serverModel->text().trimmed());
}

}  // namespace danlu
