#pragma once

#include <sys/file.h>

#include <QFile>
#include <cerrno>

#include "app/format.h"

namespace danlu {

/// A lock that ends with its process, so that it is never stale.
class FileLock {
public:
    explicit FileLock(const fs::path& file) : m_file(toQString(file)) {}

    /// False only if another holds it: where files cannot be locked at all, work goes on.
    bool tryLock() {
        if (!m_file.isOpen() && !m_file.open(QIODevice::ReadWrite)) return true;
        return ::flock(m_file.handle(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    }
    void unlock() { m_file.close(); }

private:
    QFile m_file;
};

}  // namespace danlu
