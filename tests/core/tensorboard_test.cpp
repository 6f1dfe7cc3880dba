#include "protocol/tensorboard.h"

#include <QTest>

#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class TensorBoardTests : public QObject {
    Q_OBJECT

    static StepFinished step(int number, double loss) {
        return {.step = number,
                .loss = loss,
                .gradNorm = 2,
                .learningRate = 1e-4,
                .seconds = 0.5,
                .peakBytes = {3LL << 30, 5LL << 30}};
    }

private Q_SLOTS:
    void writesTheBytesThatTensorBoardWould() {
        const Scratch scratch;
        TensorBoardLog log(scratch / "tensorboard");
        const std::vector<JobEvent> events{RunStarted{0}, step(1, 0.5),  PhaseProgress(),    step(300, 0.75),
                                           RunStarted{1}, step(2, 0.25), Validated{2, 0.125}};
        for (const JobEvent& event : events) log.write({event, 1000.5});
        QVERIFY(readFile(scratch / "tensorboard/events.out.tfevents.1000.danlu") ==
                readFile(sourceFolder() / "tests/golden/events.tfevents"));
    }
};

const Suite<TensorBoardTests> kTensorBoardSuite;

}  // namespace danlu::test

#include "tensorboard_test.moc"
