#include "remote/mirror/status_publisher.h"

#include "base/error.h"
#include "protocol/events.h"
#include "remote/wire/client.h"

namespace danlu::remote {

void StatusPublisher::publish(const TransferProgress& progress) {
    m_status.progress = progress;
    m_status.heardAt = eventTime();
    m_status.save(m_folder);
    m_publishedAt = std::chrono::steady_clock::now();
}

bool StatusPublisher::report(const TransferProgress& progress) {
    constexpr std::chrono::milliseconds kInterval{125};
    if (m_stop.stop_requested()) throw Interrupted();
    const bool isDue =
        progress.transfer != m_status.progress.transfer || std::chrono::steady_clock::now() - m_publishedAt > kInterval;
    if (isDue) publish(progress);
    return isDue;
}

}  // namespace danlu::remote
