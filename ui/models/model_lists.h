#pragma once

#include <QWidget>

#include "app/model_library.h"
#include "job/medium.h"

namespace danlu {

/// Starts a job from a path, or from the name of a release.
using UseModel = std::function<void(const fs::path& model, bool isName)>;

/// Reads the page's controls anew for each list.
struct ReleaseFilter {
    std::function<QString()> words;
    std::function<std::optional<Medium>()> medium;

    [[nodiscard]] bool admits(const ReleaseInfo& release) const;
};

// Both follow the library.
/// Those of the medium `first` lead the list.
QWidget* releaseList(ModelLibrary& library, const UseModel& use, Medium first, const ReleaseFilter& filter);
QWidget* foundList(ModelLibrary& library, const UseModel& use);

}  // namespace danlu
