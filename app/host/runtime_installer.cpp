#include "app/host/runtime_installer.h"

#include <unistd.h>

#include <QFile>
#include <QLocale>
#include <csignal>

#include "app/format.h"
#include "base/installation.h"
#include "hardware/machine.h"

namespace danlu {

RuntimeInstaller::RuntimeInstaller(const fs::path& script) {
    m_process.setProgram(toQString(script));
    m_process.setProcessChannelMode(QProcess::MergedChannels);
    m_process.setChildProcessModifier([] { ::setpgid(0, 0); });
    connect(&m_timer, &QTimer::timeout, this, &RuntimeInstaller::progressed);
    connect(&m_process, &QProcess::readyRead, this,
            [this] { m_output = (m_output + QString::fromUtf8(m_process.readAll()).replace('\r', '\n')).right(4096); });
    connect(&m_process, &QProcess::stateChanged, this, [this](QProcess::ProcessState state) {
        if (state != QProcess::NotRunning) return;
        m_timer.stop();
        QTimer::singleShot(0, this, [this] { Q_EMIT ended(!isNeeded()); });
    });
}

RuntimeInstaller::~RuntimeInstaller() {
    m_process.disconnect(this);
    if (m_process.processId() > 0) ::kill(-static_cast<pid_t>(m_process.processId()), SIGTERM);
    m_process.waitForFinished();
}

bool RuntimeInstaller::isNeeded() const {
    if (!QFile::exists(m_process.program())) return false;
    QProcess look;
    look.start(m_process.program(), {"--installed"});
    return !look.waitForFinished() || look.exitCode() != 0;
}

void RuntimeInstaller::start() {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    environment.insert("LANGUAGE", QLocale().name());
    m_process.setProcessEnvironment(environment);
    m_output.clear();
    m_freeBefore = freeDiskBytes(cacheFolder());
    m_timer.start(std::chrono::milliseconds(500));
    m_process.start();
}

std::int64_t RuntimeInstaller::bytesWritten() const {
    return std::max<std::int64_t>(0, m_freeBefore - freeDiskBytes(cacheFolder()));
}

}  // namespace danlu
