#include "conformance/miniature.h"
#include "helpers/encoder_checks.h"
#include "helpers/voice_job.h"

namespace danlu::test {
namespace {

Miniature cosyVoiceMiniature(int version, const std::string& part) {
    const auto describe = [version, part](Scratch& scratch) {
        writeVoiceJob(scratch, version, 0.5);
        return Assignments{"train.part=" + part, "validation.epochs=0", "validation.every=100"};
    };
    const auto vary = [version](Scratch& scratch, Dice& dice) {
        writeVoiceJob(scratch, version, dice.between(2, 3));
        return Assignments();
    };
    return {c10::str("cosyvoice ", version, " ", part), describe, vary};
}

const Miniatures kCosyVoiceMiniatures({cosyVoiceMiniature(1, "llm"), cosyVoiceMiniature(1, "flow"),
                                       cosyVoiceMiniature(2, "llm"), cosyVoiceMiniature(2, "flow"),
                                       cosyVoiceMiniature(3, "llm"), cosyVoiceMiniature(3, "flow")});

}  // namespace
}  // namespace danlu::test
