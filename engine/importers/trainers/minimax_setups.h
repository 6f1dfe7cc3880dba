#pragma once

#include "importers/conversion.h"

// What each trainer says only of MiniMax-H3. These go before its usual conversion, whose options they may take.

namespace danlu::setup {

inline constexpr double kMiniMaxShift = 12;

void convertMusubiMiniMax(Conversion& conversion);
void convertToolkitMiniMax(Conversion& conversion);
void convertPipeMiniMax(Conversion& conversion);
void convertDiffSynthMiniMax(Conversion& conversion);

/// This goes after the usual conversion.
void finishForMiniMax(Conversion& conversion);

}  // namespace danlu::setup
