#pragma once

#include <functional>

#include "drafting/whisper/network.h"

namespace danlu::whisper {

/// What the model makes of a sound before it writes anything.
struct FirstImpression {
    double noSpeech = 0;
    /// Probabilities by code, which add up to 1.
    std::map<std::string, double> languages;

    [[nodiscard]] std::string likeliestLanguage() const;
};

/// One for each row. Like `decodeText`, it takes a state that holds no tokens yet.
std::vector<FirstImpression> firstImpressions(const Network& network, DecoderState state);

struct DecodingOptions {
    Tokens prefix;
    /// 0 takes the likeliest token.
    double temperature = 0;
    /// Makes the model write numbers in words.
    bool suppressesNumerals = false;
};

struct DecodedText {
    /// Without the prefix and the end.
    Tokens tokens;
    /// Of each token, as if numerals were allowed. A number in words thus counts as unsure.
    std::vector<double> probabilities;
    /// Over the tokens and the end, among those that were allowed.
    double meanLogProbability = 0;
    /// How much it would rather have begun with a suppressed token, such as the bracket of "[Music]".
    double soundTag = 0;
    /// False if it went round in a loop, or ran out of room.
    bool isFinished = false;
};

/// One for each row. A row's result does not depend on the others. `beforeToken` may throw.
std::vector<DecodedText> decodeText(const Network& network, DecoderState state, const DecodingOptions& options,
                                    const std::function<void()>& beforeToken);

/// Whether the tokens end in one phrase that is repeated more often than a speaker would.
bool endsInLoop(std::span<const std::int64_t> tokens);

}  // namespace danlu::whisper
