#include "app/host/engine_client.h"

#include "app/format.h"
#include "base/error.h"
#include "base/installation.h"

namespace danlu {

EngineAnswer readAnswer(QProcess& process) {
    if (process.error() == QProcess::FailedToStart) return {.error = engineMissing()};
    const Json printed = Json::parse(process.readAllStandardOutput().toStdString(), nullptr, false);
    if (!printed.is_object()) {
        const QByteArray lastLine = process.readAllStandardError().trimmed().split('\n').last();
        const std::string detail = lastLine.isEmpty() ? process.errorString().toStdString() : lastLine.toStdString();
        return {.error = Message{"engine_silent", {{"detail", detail}}}};
    }
    EngineAnswer answer{.value = printed};
    if (printed.value("error", Json()).is_object()) answer.error = printed.at("error").get<Message>();
    return answer;
}

EngineQuery::~EngineQuery() {
    cancel();
    for (QProcess* killed : m_owner.findChildren<QProcess*>()) killed->waitForFinished();
}

void EngineQuery::ask(const QStringList& arguments, std::function<void(const EngineAnswer&)> receive) {
    cancel();
    m_process = new QProcess(&m_owner);
    const auto deliver = [this, receive = std::move(receive)] {
        const EngineAnswer answer = readAnswer(*m_process);
        cancel();
        receive(answer);
    };
    QObject::connect(m_process, &QProcess::finished, &m_owner, deliver);
    QObject::connect(m_process, &QProcess::errorOccurred, &m_owner, [deliver](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) deliver();
    });
    m_process->start(toQString(engineProgram()), arguments + QStringList{"--json"});
}

void EngineQuery::cancel() {
    QProcess* process = std::exchange(m_process, nullptr);
    if (process == nullptr) return;
    process->disconnect(&m_owner);
    if (process->state() == QProcess::NotRunning) {
        process->deleteLater();
    } else {
        // Deleting a running QProcess would wait for it.
        QObject::connect(process, &QProcess::finished, process, &QObject::deleteLater);
        process->kill();
    }
}

fs::path engineProgram() {
    const QString chosen = qEnvironmentVariable("DANLU_CLI");
    return chosen.isEmpty() ? programFolder() / "danlu-cli" : toPath(chosen);
}

Message engineMissing() {
    return {"engine_missing", {{"path", engineProgram().string()}}};
}

}  // namespace danlu
