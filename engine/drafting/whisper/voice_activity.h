#pragma once

#include "drafting/whisper/decoding.h"

// Whisper writes something for every sound. These tell what was said from what it made up.

namespace danlu::whisper {

/// False for silence, hum and steady noise, whose loudness has no syllables. Takes samples at kWhisperRate.
bool risesAndFalls(const Tensor& samples);

/// How long the sound is within 20 dB of its loudest.
double voicedSeconds(const Tensor& samples);

/// The time of the quietest moment in the middle half of the samples.
double quietMiddle(const Tensor& samples);

/// Whether the text is poor although somebody seems to speak, so that a higher temperature may do better.
bool deservesRetry(const FirstImpression& impression, const DecodedText& text);

bool isSpeech(const FirstImpression& impression, const DecodedText& text);

/// Whether the text repeats a clause of the prompt, which the model does when it hears no words.
bool echoesPrompt(std::string_view text, std::string_view prompt);

}  // namespace danlu::whisper
