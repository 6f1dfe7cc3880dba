#include "app/history/reservation.h"

#include <QDir>
#include <QUuid>

#include "app/preferences/preferences.h"

namespace danlu {
namespace {

QDir reservationFolder(const char* kind) {
    return {toQString(dataFolder() / kind)};
}

}  // namespace

Reservation::Reservation(const char* kind, const std::string& text)
    : m_file(toPath(reservationFolder(kind).filePath(QUuid::createUuid().toString(QUuid::Id128)))), m_lock(m_file) {
    reservationFolder(kind).mkpath(".");
    // Locked before it has any text, so that it is never taken for one that was left behind.
    m_lock.tryLock();
    if (QFile file(toQString(m_file)); file.open(QIODevice::WriteOnly)) file.write(text.c_str());
}

Reservation::~Reservation() {
    QFile::remove(toQString(m_file));
}

std::vector<std::string> Reservation::all(const char* kind) {
    std::vector<std::string> reserved;
    for (const QFileInfo& entry : reservationFolder(kind).entryInfoList(QDir::Files)) {
        QFile file(entry.filePath());
        const std::string text = file.open(QIODevice::ReadOnly) ? file.readAll().toStdString() : "";
        if (text.empty()) continue;
        if (FileLock(toPath(entry.filePath())).tryLock()) {
            file.remove();
        } else {
            reserved.push_back(text);
        }
    }
    return reserved;
}

}  // namespace danlu
