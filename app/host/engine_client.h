#pragma once

#include <QProcess>
#include <QStringList>
#include <functional>
#include <optional>

#include "job/job_folder.h"

namespace danlu {

/// What `danlu-cli ... --json` printed. A plan that does not fit may have both parts.
struct EngineAnswer {
    Json value = Json::object();
    std::optional<Message> error;
};

/// Of a process that has ended, or failed to start.
EngineAnswer readAnswer(QProcess& process);

/// Asks danlu-cli one question at a time without blocking. A new question withdraws the one before it.
class EngineQuery {
public:
    EngineQuery() = default;
    ~EngineQuery();
    EngineQuery(const EngineQuery&) = delete;
    EngineQuery& operator=(const EngineQuery&) = delete;

    void ask(const QStringList& arguments, std::function<void(const EngineAnswer&)> receive);
    void cancel();

private:
    QObject m_owner;
    QProcess* m_process = nullptr;
};

/// danlu-cli beside this program, unless DANLU_CLI names another.
fs::path engineProgram();

Message engineMissing();

}  // namespace danlu
