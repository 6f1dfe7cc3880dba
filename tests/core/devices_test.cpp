#include "hardware/devices.h"

#include <QTest>

#include "hardware/cards.h"
#include "support/errors.h"
#include "support/suite.h"

namespace danlu::test {

class DevicesTests : public QObject {
    Q_OBJECT

    static constexpr std::int64_t kMiB = 1 << 20;
    static constexpr std::int64_t kGiB = 1 << 30;

    static Machine laptop() { return {.cores = 8, .totalRamBytes = 16 * kGiB, .availableRamBytes = 12 * kGiB}; }

    static Machine workstation() {
        Machine machine = laptop();
        machine.gpus = {{0, "GPU-a", "NVIDIA GeForce RTX 4090", 24 * kGiB, 23 * kGiB, 89},
                        {1, "GPU-b", "NVIDIA RTX A6000", 48 * kGiB, 47 * kGiB, 86}};
        return machine;
    }

    /// Each rank's name and budget in MiB, with "!" for a cap and "?" for a described card.
    static QString summary(const std::vector<RankDevice>& ranks) {
        QStringList parts;
        for (const RankDevice& rank : ranks) {
            const std::string& name = rank.kind == RankDevice::Kind::Gpu ? rank.uuid : rank.name;
            const char* mark = rank.kind == RankDevice::Kind::Described ? "?" : rank.capped ? "!" : "";
            parts << QString("%1 %2%3").arg(name.c_str()).arg(rank.budgetBytes / kMiB).arg(mark);
        }
        return parts.join(", ");
    }

private Q_SLOTS:
    void forms_data() {
        QTest::addColumn<QString>("ranks");
        QTest::newRow("auto") << "GPU-a 23552, GPU-b 48128";
        QTest::newRow("1, 0") << "GPU-b 48128, GPU-a 23552";
        QTest::newRow("0，1") << "GPU-a 23552, GPU-b 48128";
        QTest::newRow("0,1,0") << "GPU-a 11776, GPU-b 48128, GPU-a 11776";
        QTest::newRow("1") << "GPU-b 48128";
        QTest::newRow(" CPU ") << "CPU 12288";
        QTest::newRow("cpu:3") << "CPU 4096, CPU 4096, CPU 4096";
        QTest::newRow("cpu:1x256MiB, 2x128MiB") << "CPU 256!, CPU 128!, CPU 128!";
        QTest::newRow("cpu:2x256MiB") << "CPU 256!, CPU 256!";
        QTest::newRow("2x48GiB") << "48.0 GB GPU 49152?, 48.0 GB GPU 49152?";
        QTest::newRow("1x24GiB,1x16GiB") << "24.0 GB GPU 24576?, 16.0 GB GPU 16384?";
        QTest::newRow("2xGTX1080Ti") << "GTX 1080 Ti 11264?, GTX 1080 Ti 11264?";
        QTest::newRow("1 × 4090, RTX 3080") << "RTX 4090 24576?, RTX 3080 10240?";
        QTest::newRow("1xA100-40GB") << "A100 40960?";
        QTest::newRow("1xRTXA4000") << "RTX A4000 16384?";
    }

    void forms() { QTEST(summary(selectDevices(QTest::currentDataTag(), workstation())), "ranks"); }

    void refusals_data() {
        QTest::addColumn<QString>("code");
        QTest::newRow("") << "devices_invalid";
        QTest::newRow("gpu") << "devices_invalid";
        QTest::newRow("cpu:") << "devices_invalid";
        QTest::newRow("0,2x24GiB") << "devices_invalid";
        QTest::newRow("2x") << "devices_invalid";
        QTest::newRow("cpu:2,1x128MiB") << "devices_invalid";
        QTest::newRow("cpu:0") << "devices_count";
        QTest::newRow("cpu:9000000000") << "devices_count";
        QTest::newRow("40x24GiB,40x24GiB") << "devices_count";
        QTest::newRow("cpu:2x256") << "size_invalid";
        QTest::newRow("2xVoodoo3") << "card_unknown";
        QTest::newRow("2xRTX4090Ti") << "card_unknown";
        QTest::newRow("0,2") << "gpu_absent";
    }

    void refusals() {
        const Message message = refusal([] { selectDevices(QTest::currentDataTag(), workstation()); });
        QTEST(QString::fromStdString(message.code), "code");
    }

    void withoutGpusAutoSharesTheCores() {
        Machine machine = laptop();
        QCOMPARE(summary(selectDevices("auto", machine)), "CPU 6144, CPU 6144");
        QCOMPARE(selectDevices("auto", machine)[0].flopsPerSecond * 2, selectDevices("cpu", machine)[0].flopsPerSecond);
        QCOMPARE(refusal([&] { selectDevices("0", machine); }).code, "gpu_none");
        machine.cores = 1;
        QCOMPARE(summary(selectDevices("auto", machine)), "CPU 12288");
    }

    void anUnusableGpuNeverMeansASilentCpuRun() {
        Machine machine = laptop();
        machine.gpuProblem = Message{"gpu_driver_too_old"};
        for (const char* devices : {"auto", "0"}) {
            const std::string sentence = refusal([&] { selectDevices(devices, machine); }).text(Language::English);
            QVERIFY2(sentence.find("driver is too old") != std::string::npos, sentence.c_str());
            QVERIFY2(sentence.find("\"cpu\"") != std::string::npos, sentence.c_str());
        }
        QCOMPARE(selectDevices("cpu", machine).size(), 1U);
        QCOMPARE(selectDevices("2x24GiB", machine).size(), 2U);
    }

    void theDriversNamesFindTheirCards() {
        const auto rateOf = [](const char* name) { return findCardModel(name).value().flopsPerSecond; };
        QCOMPARE(cardFlopsPerSecond("NVIDIA H100 80GB HBM3", 90), rateOf("H100"));
        QCOMPARE(cardFlopsPerSecond("Tesla V100-SXM2-32GB", 70), rateOf("V100"));
        QCOMPARE(cardFlopsPerSecond("NVIDIA L40S", 89), rateOf("L40S"));
        QVERIFY(rateOf("L40S") > rateOf("L40"));
        QVERIFY(cardFlopsPerSecond("NVIDIA GeForce RTX 4090 Laptop GPU", 89) < rateOf("4090"));
        QVERIFY(cardFlopsPerSecond("A card of the future", 150) > 0);
        QCOMPARE(selectDevices("4xGTX1080Ti", laptop()).at(3).computeCapability, 61);
    }

    void sizes() {
        QCOMPARE(parseBytes("128GiB"), 128 * kGiB);
        QCOMPARE(parseBytes(" 512 mb "), 512 * kMiB);
        QCOMPARE(parseBytes("1.5G"), 1536 * kMiB);
        QCOMPARE(parseBytes("4096B"), 4096);
        for (const char* size : {"", "128", "GiB", "-1GiB", "0GiB", "nanGiB", "1,5GiB", "9999999TiB", "2 gigs"}) {
            QCOMPARE(refusal([&] { parseBytes(size); }).code, "size_invalid");
        }
    }
};

const Suite<DevicesTests> kDevicesSuite;

}  // namespace danlu::test

#include "devices_test.moc"
