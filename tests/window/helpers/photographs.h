#pragma once

#include "helpers/fixtures.h"

namespace danlu::test {

/// If DANLU_SCREENSHOTS names a folder, saves the window there at 1280 by 720 as NAME-en.png and NAME-zh.png, for a
/// person to look at. Changing the language builds the page anew, so `arrange` is called before each picture.
void photograph(Session& session, const QString& name, const std::function<void()>& arrange = {});

}  // namespace danlu::test
