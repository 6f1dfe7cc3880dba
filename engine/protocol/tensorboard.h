#pragma once

#include <fstream>

#include "base/files.h"
#include "protocol/events.h"

namespace danlu {

/// Copies a run's metrics into a new file in `folder`. Like the event log, it lets a full disk lose lines, not the run.
class TensorBoardLog {
public:
    explicit TensorBoardLog(fs::path folder) : m_folder(std::move(folder)) {}

    void write(const TimedEvent& timed);

private:
    fs::path m_folder;
    std::ofstream m_file;
};

}  // namespace danlu
