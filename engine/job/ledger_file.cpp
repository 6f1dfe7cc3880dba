#include "job/ledger_file.h"

#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu {
namespace {

constexpr int kLedgerVersion = 1;

}  // namespace

Json readLedger(const JobFolder& folder) {
    Json record{{"version", kLedgerVersion}, {"place", ""}, {"files", Json::object()}, {"results", Json::array()}};
    if (!nameIsTaken(folder.ledger())) return record;
    const Json stored = Json::parse(readFile(folder.ledger()), nullptr, false);
    if (!stored.is_object()) return record;
    if (const Json version = stored.value("version", Json()); version.is_number() && version > kLedgerVersion)
        throw InputError("format_too_new", {{"path", folder.ledger().string()}, {"version", version}});
    for (const char* key : {"place", "files", "results"}) {
        if (stored.contains(key) && stored[key].type() == record[key].type()) record[key] = stored[key];
    }
    return record;
}

fs::path recordedPlaceOf(const JobFolder& folder) {
    return readLedger(folder).at("place").get<std::string>();
}

}  // namespace danlu
