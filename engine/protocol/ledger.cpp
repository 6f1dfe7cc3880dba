#include "protocol/ledger.h"

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "job/ledger_file.h"
#include "job/medium.h"
#include "job/safekeeping.h"
#include "protocol/event_log.h"

namespace danlu {
namespace {

/// A job folder may come from anyone, and its record must not reach outside it.
bool staysInside(const fs::path& relative) {
    return !relative.empty() && relative.is_relative() && *relative.lexically_normal().begin() != "..";
}

}  // namespace

Ledger::Ledger(JobFolder folder) : m_folder(std::move(folder)), m_record(readLedger(m_folder)) {
    if (m_record["place"].get<std::string>().empty() && m_record["files"].empty() && m_record["results"].empty())
        adoptFromEvents();
}

void Ledger::adoptFromEvents() {
    const auto adoptVoices = [&](const PlanReport& plan) {
        // Release 0.1 wrote that file for a voice, and for nothing else.
        if (plan.medium == Medium::Voice) add(m_folder.voices());
    };
    const auto adoptPreview = [&](const PreviewSaved& preview) {
        for (const fs::path& file : {preview.file.path, preview.reference.value_or("")}) {
            if (staysInside(file)) add(m_folder.root() / file);
        }
    };
    forEachEvent(m_folder.events(), [&](const TimedEvent& timed) {
        const auto adoptResult = [&](const RunFinished& finished) {
            const fs::path kept = finished.result.value_or("");
            const auto isIt = [&](const Json& entry) { return entry["folder"] == kept.string(); };
            if (staysInside(kept) && std::ranges::none_of(m_record["results"], isIt))
                addResult({m_folder.root() / kept, finished.fromSteps, timed.time});
        };
        std::visit(Overloaded{adoptVoices, adoptPreview, adoptResult, [](const auto&) {}}, timed.event);
    });
}

std::vector<JobResult> Ledger::resultsOf(const JobFolder& folder) try {
    std::vector<JobResult> results;
    const Json record = readLedger(folder);
    for (const Json& entry : record["results"]) {
        const fs::path relative = entry.at("folder").get<std::string>();
        if (staysInside(relative)) results.push_back({folder.root() / relative, entry.at("steps"), entry.at("time")});
    }
    return results;
} catch (const std::exception&) {
    return {};  // A run says what is wrong with the ledger.
}

std::string Ledger::keyOf(const fs::path& file) const {
    return file.lexically_relative(m_folder.root()).string();
}

bool Ledger::lists(const fs::path& file) const {
    return m_record["files"].contains(keyOf(file));
}

bool Ledger::holds(const fs::path& file) const {
    if (std::error_code absent; !lists(file) || !fs::is_regular_file(fs::symlink_status(file, absent))) return false;
    const Json& entry = m_record["files"][keyOf(file)];
    return entry.contains("checksum") && entry["checksum"] == contentsChecksum(file);
}

std::vector<fs::path> Ledger::filesIn(const fs::path& folder) const {
    std::vector<fs::path> files;
    for (const fs::path& name : visibleFilesIn(folder)) {
        const Json entry = m_record["files"].value(keyOf(folder / name), Json());
        std::error_code gone;
        if (entry.contains("bytes") && entry["bytes"] == fs::file_size(folder / name, gone))
            files.push_back(folder / name);
    }
    return files;
}

void Ledger::add(const fs::path& file) {
    std::error_code absent;
    const std::uintmax_t bytes = fs::file_size(file, absent);
    if (!absent) m_record["files"][keyOf(file)] = {{"bytes", bytes}, {"checksum", contentsChecksum(file)}};
}

void Ledger::addResult(const JobResult& result) {
    m_record["results"].push_back({{"folder", keyOf(result.folder)}, {"steps", result.steps}, {"time", result.time}});
}

void Ledger::save() const {
    writeFileAtomically(m_folder.ledger(), toLine(m_record));
}

}  // namespace danlu
