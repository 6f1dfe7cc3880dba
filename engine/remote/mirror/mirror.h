#pragma once

#include "remote/mirror/order.h"
#include "remote/wire/client.h"

namespace danlu::remote {

/// Sends the job when a launch has been asked for, passes on its commands, and brings here all that it saves. It holds
/// the folder's lock, and returns once the job is settled, the connection is lost or `stop` is requested, or at once if
/// another has the lock. A failure of this computer's is left in the LinkStatus. Calling it again goes on from there.
void mirrorJob(Client& client, const MirrorOrder& order, const std::stop_token& stop);

}  // namespace danlu::remote
