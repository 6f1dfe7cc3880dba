#pragma once

#include <QCoreApplication>
#include <QString>

#include "base/message.h"

namespace danlu {

/// The window's one translation context, so that a word used on two pages is translated once.
struct Tr {
    Q_DECLARE_TR_FUNCTIONS(danlu::Tr)
};

/// Switches Tr::tr(), say(), dates and Qt's own dialogs.
void installLanguage(Language language);

/// An engine sentence in the installed language.
QString say(const Message& message);
/// A line for each.
QString sayAll(const std::vector<Message>& messages);

}  // namespace danlu
