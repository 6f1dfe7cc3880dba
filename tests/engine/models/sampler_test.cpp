#include "models/shared/solvers.h"

#include <QTest>

#include "helpers/encoder_checks.h"
#include "support/suite.h"

namespace danlu::test {

class SamplerTests : public QObject {
    Q_OBJECT

    static Tensor tensorOf(const Json& numbers) { return at::tensor(numbers.get<std::vector<float>>()); }

private Q_SLOTS:
    void equalsDiffusers() {
        const Json golden = readJsonFile(goldenFile("sampler.json"));
        QVERIFY(!golden.at("cases").empty());
        const Tensor noise = tensorOf(golden.at("noise"));
        for (const Json& expected : golden.at("cases")) {
            std::vector<double> timesteps;
            const Velocity velocity = [&](const Tensor& latents, double timestep) {
                timesteps.push_back(timestep);
                return at::sin(2 * latents + timestep / 200);
            };
            const Tensor result = sampleUniPc(velocity, noise, expected.at("steps"), expected.at("shift"));
            QCOMPARE(timesteps, expected.at("timesteps").get<std::vector<double>>());
            QCOMPARE_LT(largestError(result, tensorOf(expected.at("result"))), 1e-5);
        }
    }

    void staysOnTheDeviceWithoutWaitingForIt() {
        const Velocity velocity = [](const Tensor& latents, double /*timestep*/) {
            return latents.sin().to(at::kBFloat16);
        };
        const Tensor noise = at::linspace(-2, 2, 5);
        const Tensor noiseOnDevice = noise.to(simulator::device(0));
        simulator::reset();
        const Tensor result = sampleUniPc(velocity, noiseOnDevice, 4, 3);
        QCOMPARE(simulator::hostWaits(0), 0);
        QVERIFY(result.device() == simulator::device(0) && result.scalar_type() == at::kFloat);
        QCOMPARE(largestError(result.cpu(), sampleUniPc(velocity, noise, 4, 3)), 0.0);
    }
};

const Suite<SamplerTests> kSamplerSuite;

}  // namespace danlu::test

#include "sampler_test.moc"
