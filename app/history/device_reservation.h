#pragma once

#include "app/history/reservation.h"

namespace danlu {

/// Keeps every window's queue off the devices of work that is no job.
class DeviceReservation {
public:
    /// Takes a value of `parallel.devices`.
    explicit DeviceReservation(const std::string& devices) : m_reservation(kKind, devices) {}

    [[nodiscard]] static std::vector<std::string> all() { return Reservation::all(kKind); }

private:
    static constexpr const char* kKind = "reserved";

    Reservation m_reservation;
};

}  // namespace danlu
