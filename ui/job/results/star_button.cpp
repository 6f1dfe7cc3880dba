#include "ui/job/results/star_button.h"

#include "app/preferences/language.h"
#include "job/course/stars.h"
#include "job/safekeeping.h"

namespace danlu {

StarButton::StarButton(Banner& failure, std::function<void()> changed) {
    setObjectName("star");
    setFixedSize(kControlHeight + space::kTiny, kControlHeight);
    hide();
    connect(this, &QPushButton::clicked, this, [this, &failure, changed = std::move(changed)] {
        failure.attempt([this] { setStarred(m_checkpoint, !isStarred(m_checkpoint)); });
        follow(m_checkpoint);
        changed();
    });
}

void StarButton::follow(const CheckpointFolder& checkpoint) {
    m_checkpoint = checkpoint;
    const bool starred = isStarred(checkpoint);
    const QString purpose =
        starred ? Tr::tr("Remove the star") : Tr::tr("Star this checkpoint, so that it is always kept");
    setVisible(nameIsTaken(checkpoint.record()));
    if (accessibleName() == purpose) return;
    setAccessibleName(purpose);
    setToolTip(purpose);
    setIcon(starred ? tintedIcon("starred", theme().warning) : tintedIcon("star", theme().muted));
}

}  // namespace danlu
