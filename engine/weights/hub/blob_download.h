#pragma once

#include "base/files.h"
#include "weights/hub/hub.h"

namespace danlu {

/// Gets the bytes of the file that are here, and how many of them have just arrived.
using BlobProgress = std::function<void(std::int64_t here, std::int64_t fresh)>;

/// Where the bytes gather until they are complete and checked. Hugging Face's tools continue the same file.
fs::path partialFileOf(const fs::path& blob);

/// Continues where an earlier attempt stopped, and tries again as long as attempts bring bytes. `blob` appears only
/// once its checksum is right.
void downloadBlob(const Hub& hub, const RemoteFile& remote, const fs::path& blob, const BlobProgress& progress);

}  // namespace danlu
