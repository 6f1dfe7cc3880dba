#pragma once

#include <QString>

#include "app/remote/ssh/ssh_target.h"
#include "remote/mirror/hub_access.h"

namespace danlu {

/// A machine that the user has added.
struct RemoteMachine {
    /// It never changes, and jobs name their machine by it.
    QString id;
    QString name;
    SshTarget target;
    /// Where jobs, datasets and downloaded models go there. It may begin with "~/". Empty for ~/.danlu, with models in
    /// that machine's usual cache.
    QString folder;

    /// Where a job's models are downloaded from. The mirror is a value for HF_ENDPOINT, or empty.
    bool downloadsFromModelScope = false;
    QString mirror;
    /// Whether the user has agreed that downloads there get this computer's token for that hub.
    bool sendsToken = false;

    [[nodiscard]] remote::HubAccess hubAccess() const {
        return {downloadsFromModelScope, mirror.toStdString(), sendsToken};
    }
    bool operator==(const RemoteMachine&) const = default;
};

}  // namespace danlu
