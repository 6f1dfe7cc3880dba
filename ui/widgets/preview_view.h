#pragma once

#include <QWidget>

#include "app/playback/clip.h"
#include "ui/theme/theme.h"

namespace danlu {

/// Shows one thing that a model made: a clip, a recording or a text.
class PreviewView : public QWidget {
public:
    /// An empty path leaves an empty frame.
    virtual void play(const ClipFile& file) = 0;
    virtual void setTitle(const QString& title, TextRole role) = 0;
    /// For a view that has a slider: what lies to the left of it. An empty path takes the slider away.
    virtual void compareWith(const ClipFile& /*file*/, const QString& /*title*/) {}
    /// Shown in an empty frame.
    virtual void setHint(const QString& hint) = 0;
};

}  // namespace danlu
