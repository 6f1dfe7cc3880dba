#pragma once

#include <fstream>

#include "base/files.h"

namespace danlu {

/// The record that TensorBoard reads for one of a job's events; empty for an event that it has no use for.
std::string tensorBoardRecord(const Json& event);

/// Copies a run's metrics into a new file in `folder`. Like the event log, it lets a full disk lose lines, not the run.
class TensorBoardLog {
public:
    explicit TensorBoardLog(fs::path folder) : m_folder(std::move(folder)) {}

    void write(const Json& event);

private:
    fs::path m_folder;
    std::ofstream m_file;
};

}  // namespace danlu
