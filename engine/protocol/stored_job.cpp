#include "protocol/stored_job.h"

#include "base/error.h"
#include "job/safekeeping.h"
#include "protocol/ledger.h"

namespace danlu {
namespace {

/// The window writes a new job's file before there is a ledger, and release 0.1 kept none.
bool isAsDanluWritesIt(const fs::path& file) try {
    return JobFile::readAsWritten(file).toToml() == readFile(file);
} catch (const InputError&) {
    return false;
}

}  // namespace

bool isStoredByDanlu(const JobFolder& folder) {
    const Ledger ledger(folder);
    const fs::path file = folder.jobFile();
    return ledger.lists(file) ? ledger.holds(file) : isAsDanluWritesIt(file);
}

void storeJob(const JobFolder& folder, const JobFile& job) {
    const std::string text = job.toToml();
    const fs::path file = folder.jobFile();
    Ledger ledger(folder);
    if (std::error_code absent; fs::exists(file, absent) && !isStoredByDanlu(folder) && readFile(file) != text)
        writeFileAtomically(unusedName(folder.originalJobStem(), ".toml"), readFile(file));
    writeFileAtomically(file, text);
    ledger.add(file);
    ledger.setPlace(job.values().value("output", ""));
    ledger.save();
}

}  // namespace danlu
