#pragma once

#include <QImage>

#include "dataset/sound/sound_picture.h"

namespace danlu {

/// Eight bits a pixel, saying how much of it the wave covers. Full scale reaches the top and the bottom.
QImage waveformMask(const SoundPicture& picture, QSize size);
/// The mask in one colour.
QImage tinted(QImage mask, const QColor& color);

/// A pixel for each column and band, low pitches at the bottom. Null if the picture has no spectrum.
QImage spectrogramOf(const SoundPicture& picture);

}  // namespace danlu
