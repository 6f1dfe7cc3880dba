#pragma once

#include <QPushButton>
#include <functional>

#include "job/job_folder.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// Stars a checkpoint, which keeps it whole, or takes its star away.
class StarButton : public QPushButton {
public:
    /// `changed` is called after each click, and `failure` shows what goes wrong.
    StarButton(Banner& failure, std::function<void()> changed);

    /// The button hides for a step that has no checkpoint.
    void follow(const CheckpointFolder& checkpoint);

private:
    CheckpointFolder m_checkpoint{{}};
};

}  // namespace danlu
