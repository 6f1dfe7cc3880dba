#pragma once

#include "protocol/events.h"
#include "remote/mirror/parcel.h"

// Gives fetched files their places in the job's folder. The ledger and export/ are written by this computer's own
// rules, and never come from the other machine. A file of the user's that is in the way is set aside. The functions
// throw Refused, or Error.

namespace danlu::remote {

/// For previews, voices and first-part/.
void placeRecorded(const JobFolder& folder, const Parcel& parcel);
/// For .automatic.json and .pace.json.
void placeHiddenRecord(const JobFolder& folder, const Parcel& parcel);
/// Without a record in the parcel, its files join the checkpoint that is here.
void placeCheckpoint(const JobFolder& folder, int step, const Parcel& parcel);
/// Returns the event with the name that the result has got here.
RunFinished placeResult(const JobFolder& folder, RunFinished event, const Parcel& parcel);

/// As the engine prunes: a LoRA stays, and so does a state that is its last copy.
void pruneState(const CheckpointFolder& checkpoint);

}  // namespace danlu::remote
