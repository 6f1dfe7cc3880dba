#pragma once

#include "drafting/whisper/network.h"

namespace danlu::whisper {

/// When each token of the text begins, and then when the last one ends, in seconds. The state has one row and no
/// tokens yet, and its sound lasts `seconds`.
///
/// These are Whisper's word timestamps: the path of the decoder's attention through the sound. Its timestamp tokens
/// mark only some sentence ends, and the small models round them to whole seconds.
std::vector<double> tokenTimes(const Network& network, DecoderState state, const Tokens& prefix, const Tokens& text,
                               double seconds);

}  // namespace danlu::whisper
