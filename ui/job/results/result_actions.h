#pragma once

#include "app/workspace.h"
#include "ui/widgets/banner.h"

// The ways in which a step's weights leave the job's folder. Each asks for what is missing, and tells `outcome`.

namespace danlu {

/// A picture model's LoRA lies ready in each checkpoint. Anything else is put together by the engine.
bool hasReadyAdapters(const JobMonitor& job);

/// Asks for ComfyUI's folder the first time, or if told to.
void sendToComfy(Workspace& workspace, const JobMonitor& job, int step, Banner& outcome, bool asksForFolder = false);
void exportLora(const Workspace& workspace, const JobMonitor& job, int step, Banner& outcome);
void orderExport(Workspace& workspace, const JobMonitor& job, const ExportOrder& order, Banner& outcome);

/// Says how the engine's latest export goes, if it is of one of these jobs.
Banner* exportBanner(const Exports& exports, std::vector<fs::path> jobs);

}  // namespace danlu
