#pragma once

#include "helpers/fixtures.h"

namespace danlu::test {

/// Adds a machine to the list, as if it had been seen with so many H100s. It makes no connection.
ListedMachine& addSeenMachine(Workspace& workspace, const MachineEntry& entry, int cards);

/// Fills the draft with the quickest job that the starter can do.
void draftQuickJob(JobForm& form, int steps);

}  // namespace danlu::test
