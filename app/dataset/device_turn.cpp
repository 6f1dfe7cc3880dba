#include "app/dataset/device_turn.h"

#include <algorithm>

namespace danlu {
namespace {

constexpr const char* kAllDevices = "auto";

/// Empty if every device is needed by one of `taken`.
std::string devicesLeftBy(const std::vector<std::string>& taken, const Machine& machine) {
    const auto isFree = [&](const std::string& device) {
        return std::ranges::none_of(taken, [&](const std::string& other) {
            return shareDevices(other, device, [&] { return !machine.gpus.empty(); });
        });
    };
    if (machine.gpus.empty()) return isFree("cpu") ? kAllDevices : "";
    std::string free;
    for (const Gpu& gpu : machine.gpus) {
        if (const std::string number = std::to_string(gpu.index); isFree(number))
            free += (free.empty() ? "" : ",") + number;
    }
    return free;
}

}  // namespace

DeviceTurn::DeviceTurn(const JobQueue& queue, JobHistory& history) : m_history(history), m_ahead(queue.waiting()) {}

std::optional<std::string> DeviceTurn::tryToTake(const Machine& machine) {
    m_history.refresh();
    std::vector<std::string> taken = DeviceReservation::all();
    if (const auto own = std::ranges::find(taken, kAllDevices); m_reservation && own != taken.end()) taken.erase(own);
    // Two that each held the line would wait for each other.
    bool isFirst = taken.empty();
    for (const JobRecord& record : std::vector(m_history.records())) {
        if (!record.machine.isEmpty()) continue;
        const bool isAhead = record.ticket > 0 && record.status != JobStatus::Missing &&
                             std::ranges::count(m_ahead, record.folder, &JobRecord::folder) > 0 &&
                             !isHeldBack(*m_history.open(record.folder));
        if (isAhead || isActive(record.status)) taken.push_back(m_history.open(record.folder)->devices());
        isFirst = isFirst && !isAhead;
    }
    std::string free = devicesLeftBy(taken, machine);
    if (!free.empty()) {
        m_reservation.emplace(free);
        return free;
    }
    if (!isFirst) m_reservation.reset();
    if (isFirst && !m_reservation) m_reservation.emplace(kAllDevices);
    return std::nullopt;
}

}  // namespace danlu
