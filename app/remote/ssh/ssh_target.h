#pragma once

#include <QString>
#include <QStringList>
#include <vector>

#include "base/message.h"

namespace danlu {

/// How to reach a machine, as read from the `ssh` line that its provider shows. Store `line()`, and parse it again.
struct SshTarget {
    /// "root@host", or an alias of the user's config.
    QString destination;
    /// Arguments for ssh, such as {"-p", "12345"}. None of them opens a port or runs a command here.
    QStringList options;
    /// What the line had and Danlu leaves out, such as forwarded ports.
    std::vector<Message> notes;

    /// No shell reads the line. Throws InputError, with the reason, if it cannot be used.
    static SshTarget parse(const QString& line);

    /// "ssh -p 12345 root@host", which parses to the same.
    [[nodiscard]] QString line() const;
    /// The destination without its user.
    [[nodiscard]] QString host() const { return destination.section('@', -1); }

    bool operator==(const SshTarget& other) const {
        return destination == other.destination && options == other.options;
    }
};

}  // namespace danlu
