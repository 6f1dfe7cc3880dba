#pragma once

#include "app/format.h"
#include "app/host/engine_process.h"

namespace danlu {

/// The planner always runs here, where the dataset is. `deviceReport` is another machine's, or else empty.
inline EngineCall planCall(const JobFile& job, const fs::path& deviceReport) {
    EngineCall call{"plan", {"--queued"}, job};
    if (!deviceReport.empty()) call.arguments << "--machine" << toQString(deviceReport);
    return call;
}

}  // namespace danlu
