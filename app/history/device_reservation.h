#pragma once

#include <string>
#include <vector>

#include "app/history/file_lock.h"

namespace danlu {

/// Keeps every window's queue off the devices of work that is no job, until it is destroyed or its process ends.
class DeviceReservation {
public:
    /// Takes a value of `parallel.devices`.
    explicit DeviceReservation(const std::string& devices);
    ~DeviceReservation();
    DeviceReservation(const DeviceReservation&) = delete;
    DeviceReservation& operator=(const DeviceReservation&) = delete;

    [[nodiscard]] static std::vector<std::string> all();

private:
    fs::path m_file;
    FileLock m_lock;
};

}  // namespace danlu
