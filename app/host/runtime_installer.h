#pragma once

#include <QProcess>
#include <QTimer>

#include "base/files.h"

namespace danlu {

/// The package leaves LibTorch and CUDA out, and each user's first launch fetches them through a script.
class RuntimeInstaller : public QObject {
    Q_OBJECT

public:
    /// The downloads and what they unpack to.
    static constexpr std::int64_t kBytes = std::int64_t{13} << 30;

    explicit RuntimeInstaller(const fs::path& script);
    ~RuntimeInstaller() override;
    RuntimeInstaller(const RuntimeInstaller&) = delete;
    RuntimeInstaller& operator=(const RuntimeInstaller&) = delete;

    /// False too in a checkout, which has no such script.
    [[nodiscard]] bool isNeeded() const;
    void start();

    /// The installers report no totals, so this is how much the disk has filled.
    [[nodiscard]] std::int64_t bytesWritten() const;
    [[nodiscard]] QString lastLine() const { return m_output.trimmed().section('\n', -1).trimmed(); }

Q_SIGNALS:
    void progressed();
    void ended(bool succeeded);

private:
    QProcess m_process;
    QString m_output;
    std::int64_t m_freeBefore = 0;
    QTimer m_timer;
};

}  // namespace danlu
