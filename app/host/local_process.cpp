#include "app/host/local_process.h"

#include <QPointer>
#include <QTimer>

#include "app/format.h"
#include "app/host/launch.h"
#include "base/error.h"
#include "job/job_folder.h"

namespace danlu {

LocalProcess::LocalProcess(const EngineCall& call, EngineListener listener, QObject& keeper)
    : m_listener(std::move(listener)), m_needsTimeToStop(call.needsTimeToStop), m_process(new QProcess(&keeper)) {
    const auto endLater = [this](const Message& error) {
        QTimer::singleShot(0, this, [this, error] { end({.error = error}); });
    };
    QStringList arguments = call.argumentsWithJson();
    try {
        if (call.job) arguments.prepend(store(*call.job));
    } catch (const std::exception& error) {
        endLater(describe(error));
        return;
    }

    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const auto& [name, value] : call.environment.asKeyValueRange()) environment.insert(name, value);
    m_process->setProcessEnvironment(environment);
    connect(m_process, &QProcess::readyReadStandardOutput, this, &LocalProcess::readObjects);
    connect(m_process, &QProcess::readyReadStandardError, this,
            [this] { m_lastComplaints = (m_lastComplaints + m_process->readAllStandardError()).right(4096); });
    connect(m_process, &QProcess::finished, this, &LocalProcess::finish);
    connect(m_process, &QProcess::errorOccurred, this, [endLater](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) endLater(engineMissing());
    });
    m_process->start(toQString(engineProgram()), QStringList{call.command} + arguments);
}

LocalProcess::~LocalProcess() {
    m_process->disconnect(this);
    if (m_needsTimeToStop) {
        m_process->terminate();
        m_process->waitForFinished();
    }
    if (m_process->state() == QProcess::NotRunning) {
        m_process->deleteLater();
    } else {
        // Deleting a running QProcess would wait for it.
        connect(m_process, &QProcess::finished, m_process, &QObject::deleteLater);
        m_process->kill();
    }
}

QString LocalProcess::store(const JobFile& job) {
    // The file gets a folder of its own, where no folder named "starter" can hide the built-in dataset.
    if (!m_scratch.emplace().isValid()) {
        makeFolder(fs::temp_directory_path());
        m_scratch.emplace();
    }
    if (!m_scratch->isValid())
        throw InputError("folder_unwritable", {{"path", fs::temp_directory_path()}, {"reason", systemReason(errno)}});
    const fs::path file = JobFolder(toPath(m_scratch->path())).jobFile();
    writeFileAtomically(file, job.toToml());
    return toQString(file);
}

void LocalProcess::write(const Json& line) {
    m_process->write(QByteArray::fromStdString(toLine(line) + '\n'));
}

bool LocalProcess::readObjects() {
    const QPointer<QObject> self(this);
    // The last line of a process that has ended may lack its line break.
    while (m_process->canReadLine() || (m_process->state() == QProcess::NotRunning && !m_process->atEnd())) {
        const Json object = Json::parse(m_process->readLine().toStdString(), nullptr, false);
        if (!object.is_object()) continue;
        if (!object.contains("event")) m_answer = object;
        // It is called through a copy, since it may destroy this.
        if (const auto printed = m_listener.printed) printed(object);
        if (!self) return false;
    }
    return true;
}

void LocalProcess::finish() {
    if (!readObjects()) return;
    const QByteArray lastLine = m_lastComplaints.trimmed().split('\n').last();
    end(answerFrom(std::move(m_answer),
                   lastLine.isEmpty() ? m_process->errorString().toStdString() : lastLine.toStdString()));
}

void LocalProcess::end(const EngineAnswer<Json>& answer) const {
    // It is called through a copy, since it may destroy this.
    if (const auto ended = m_listener.ended) ended(answer);
}

}  // namespace danlu
