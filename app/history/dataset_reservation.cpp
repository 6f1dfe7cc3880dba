#include "app/history/dataset_reservation.h"

#include <algorithm>

namespace danlu {
namespace {

constexpr const char* kPreparedKind = "preparing";

/// A list's clips may be prepared through their folder, and a folder's through one of its files.
fs::path folderOfDataset(const fs::path& path) {
    std::error_code ignored;
    const fs::path whole = fs::weakly_canonical(path, ignored);
    return fs::is_directory(whole, ignored) ? whole : whole.parent_path();
}

bool oneHoldsTheOther(const fs::path& first, const fs::path& second) {
    const auto [inFirst, inSecond] = std::ranges::mismatch(first, second);
    return inFirst == first.end() || inSecond == second.end();
}

}  // namespace

DatasetReservation::DatasetReservation(const fs::path& dataset)
    : m_reservation(kPreparedKind, folderOfDataset(dataset).string()) {}

bool DatasetReservation::holdsBack(const Json& settings) {
    std::vector<fs::path> datasets{settings.value("data.path", "")};
    for (const Json& source : settings.value("data.sources", Json::array()))
        datasets.emplace_back(source.value("path", ""));
    return std::ranges::any_of(Reservation::all(kPreparedKind), [&](const std::string& prepared) {
        // The built-in dataset goes by a name, and is never prepared.
        return std::ranges::any_of(datasets, [&](const fs::path& dataset) {
            return dataset.is_absolute() && oneHoldsTheOther(folderOfDataset(dataset), prepared);
        });
    });
}

}  // namespace danlu
