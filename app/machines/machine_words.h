#pragma once

#include "app/machines/listed_machine.h"

// How a machine stands, in the user's language.

namespace danlu {

/// "2 × H100 80GB HBM3", "3 GPUs" if they differ, or "no GPU".
QString describeCards(const Machine& machine);
/// The name, with the cards if they are known.
QString describeMachine(const ListedMachine& machine);
/// "¥12.40". Empty if the machine has no price.
QString formatCost(const MachineEntry& entry, double seconds);
QString describeSetup(const SetupProgress& progress);
/// What became of the last request to shut it down. Empty while that waits, and after a day.
QString describeShutdown(const ListedMachine& machine);
/// For a machine that has nothing to do and is not shut down.
QString describeIdling(const ListedMachine& machine);
/// A moment in the past, in seconds since 1970: "14:02", with the date unless it was today.
QString formatPastTime(double time);

}  // namespace danlu
