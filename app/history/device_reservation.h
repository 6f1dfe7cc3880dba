#pragma once

#include "app/history/reservation.h"

namespace danlu {

/// Keeps every window's queue off the devices of work that is no job, and keeps their machine from being shut down.
class DeviceReservation {
public:
    /// Takes a value of `parallel.devices`, and the id of a machine unless they are this computer's.
    explicit DeviceReservation(const std::string& devices, const QString& machine = {})
        : m_reservation(kindFor(machine).c_str(), devices) {}

    [[nodiscard]] static std::vector<std::string> all(const QString& machine = {}) {
        return Reservation::all(kindFor(machine).c_str());
    }

private:
    /// The id may come from a job's folder, so it is never taken as a path.
    static std::string kindFor(const QString& machine) { return "reserved/" + machine.toUtf8().toHex().toStdString(); }

    Reservation m_reservation;
};

}  // namespace danlu
