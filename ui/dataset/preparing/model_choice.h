#pragma once

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>

#include "app/dataset/drafting_request.h"
#include "app/host/engine_query.h"
#include "app/preferences/preferences.h"

namespace danlu {

/// The rows of a form that choose who drafts: a model by name or from a folder, or for captions one at an address.
class ModelChoice : public QObject {
    Q_OBJECT

public:
    ModelChoice(QFormLayout& form, DraftKind kind, EngineHost& host, Preferences& preferences);

    /// Sets the model, the address and the key.
    void fill(DraftingRequest& request) const;
    void remember();

    [[nodiscard]] bool usesServer() const;
    /// Whether nothing is left to choose or to type.
    [[nodiscard]] bool isComplete() const;
    /// 0 if the model is here.
    [[nodiscard]] std::int64_t bytesToDownload() const;
    /// Why there is no list of models.
    [[nodiscard]] const std::optional<Message>& failure() const { return m_failure; }

Q_SIGNALS:
    void changed();

private:
    [[nodiscard]] QString chosen() const { return m_box->currentData().toString(); }
    QLineEdit* addField(const char* name, const QString& title, const QString& hint);
    void list(const DraftingModelListing& listing);
    void chooseFolder(const QString& folder);
    void react();

    QFormLayout& m_form;
    DraftKind m_kind;
    Preferences& m_preferences;
    DraftingModelListing m_listing;
    std::optional<Message> m_failure;
    QComboBox* m_box = new QComboBox;
    int m_lastIndex = -1;
    QLineEdit* m_address;
    QLineEdit* m_serverModel;
    QLineEdit* m_key;
    EngineQuery m_query;
};

}  // namespace danlu
