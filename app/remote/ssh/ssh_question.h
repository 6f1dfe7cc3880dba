#pragma once

#include <QString>
#include <cstdint>

namespace danlu {

/// What only the user can tell ssh. Its texts may come from the other machine, so show them as plain text.
struct SshQuestion {
    enum class Kind : std::uint8_t {
        NewHostKey,
        ChangedHostKey,
        Password,
        /// Of a key on this computer.
        Passphrase,
        /// Such as a one-time code. Show the prompt, and hide what is typed.
        Other,
    };

    Kind kind = Kind::Other;
    /// The host that the key or the password is of, which may be a jump host; for a passphrase, the key's file.
    QString subject;
    /// "ED25519" and "SHA256:…".
    QString keyType;
    QString fingerprint;
    /// In ssh's own words.
    QString prompt;
    /// The last answer was wrong.
    bool isRetry = false;

    [[nodiscard]] bool isAboutHostKey() const { return kind == Kind::NewHostKey || kind == Kind::ChangedHostKey; }
};

}  // namespace danlu
