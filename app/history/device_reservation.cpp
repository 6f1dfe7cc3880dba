#include "app/history/device_reservation.h"

#include <QDir>
#include <QUuid>

#include "app/preferences/preferences.h"

namespace danlu {
namespace {

QDir reservationFolder() {
    return {toQString(dataFolder() / "reserved")};
}

}  // namespace

DeviceReservation::DeviceReservation(const std::string& devices)
    : m_file(toPath(reservationFolder().filePath(QUuid::createUuid().toString(QUuid::Id128)))), m_lock(m_file) {
    reservationFolder().mkpath(".");
    // Locked before it has any text, so that it is never taken for one that was left behind.
    m_lock.tryLock();
    if (QFile file(toQString(m_file)); file.open(QIODevice::WriteOnly)) file.write(devices.c_str());
}

DeviceReservation::~DeviceReservation() {
    QFile::remove(toQString(m_file));
}

std::vector<std::string> DeviceReservation::all() {
    std::vector<std::string> reserved;
    for (const QFileInfo& entry : reservationFolder().entryInfoList(QDir::Files)) {
        QFile file(entry.filePath());
        const std::string devices = file.open(QIODevice::ReadOnly) ? file.readAll().toStdString() : "";
        if (devices.empty()) continue;
        if (FileLock(toPath(entry.filePath())).tryLock()) {
            file.remove();
        } else {
            reserved.push_back(devices);
        }
    }
    return reserved;
}

}  // namespace danlu
