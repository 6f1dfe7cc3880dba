#pragma once

#include <QHash>
#include <QTimer>

#include "app/host/engine_host.h"
#include "dataset/caption_length.h"
#include "dataset/usage.h"

namespace danlu {

/// Asks `danlu-cli count-tokens` about a model, since only the engine knows how each family prepares a caption. The
/// process starts when there is a question, and ends after a while without one.
class TokenCounter : public QObject {
    Q_OBJECT

public:
    /// All that is known so far. A copy is cheap, and may go to another thread.
    struct Knowledge {
        Json defaults = Json::object();
        ModelInput input;
        int limit = 0;  ///< 0 while there is no tokenizer.
        QHash<QByteArray, int> tokens;

        [[nodiscard]] std::optional<CaptionLength> lengthOf(const std::string& caption) const;
    };

    explicit TokenCounter(EngineHost& host);

    /// The model and its `--set` options; none for no model.
    void setModel(const QStringList& arguments);
    /// Asks the model again if it had no tokenizer, as after a download.
    void retry();
    /// Takes the place of the captions that are still waiting.
    void countAll(QByteArrayList captions);
    /// Goes ahead of those.
    void countFirst(const std::string& caption);

    [[nodiscard]] const Knowledge& known() const { return m_known; }
    [[nodiscard]] bool hasModel() const { return !m_model.isEmpty(); }
    [[nodiscard]] bool isBusy() const { return m_awaitsAnswer; }

Q_SIGNALS:
    /// The model has changed or has answered for the first time, or countAll is done.
    void learned();
    void answered();

private:
    void start();
    void stop();
    void askNext();
    void receive(const Json& answer);
    void giveUp();

    EngineHost& m_host;
    QStringList m_model;
    Knowledge m_known;
    QByteArrayList m_waiting;
    std::optional<QByteArray> m_first;
    QByteArrayList m_asked;
    bool m_askedOfAll = false;
    bool m_awaitsAnswer = false;
    std::unique_ptr<EngineProcess> m_process;
    QTimer m_idle;
};

}  // namespace danlu
