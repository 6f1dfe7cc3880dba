#pragma once

#include <map>
#include <optional>

#include "job/job_file.h"
#include "job/job_folder.h"
#include "protocol/events.h"

// The other machine's events and settings are acted on here long after they arrive: their paths are opened and
// deleted, and their advice becomes a button. So only what is known to be harmless is let through.

namespace danlu::remote {

/// The event as it may be stored here. One that names a place where it has no business becomes a warning, or a failure
/// if it ends the run. Nothing for a line that is no event. `places` is MirrorState::places.
std::optional<TimedEvent> vetEvent(std::string_view line, const std::map<std::string, std::string>& places);
/// The same for a failure that did not come as an event.
Message vetFailure(Message failure, const std::map<std::string, std::string>& places);

/// Says that something which the other machine sent was not taken.
Message refusalOf(const fs::path& name);

/// Whether the key names a file or a folder. Such a setting never comes from the other machine.
bool namesPlaces(const std::string& key);
/// Makes the changes from `before` to `after`, which are that machine's values, in the job here. What the user has
/// changed here in the meantime stays. Throws Error.
void adoptSettings(const JobFolder& folder, const Json& before, const Json& after);
/// Changes keys of job.toml here, taking turns with `adoptSettings`. Throws Error.
void amendSettings(const JobFolder& folder, const Json& changes);

}  // namespace danlu::remote
