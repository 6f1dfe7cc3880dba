#pragma once

#include "app/history/reservation.h"
#include "base/json.h"

namespace danlu {

/// Keeps every window's queue from starting a job on a dataset that is being prepared. The job would get only the
/// scenes and captions that are written by then.
class DatasetReservation {
public:
    explicit DatasetReservation(const fs::path& dataset);

    /// Whether one holds any dataset of a job with these settings, by dotted key.
    [[nodiscard]] static bool holdsBack(const Json& settings);

private:
    Reservation m_reservation;
};

}  // namespace danlu
