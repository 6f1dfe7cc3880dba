#include "hardware/machine.h"

#include <QTest>

#include "base/installation.h"
#include "hardware/report.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class MachineTests : public QObject {
    Q_OBJECT

    static constexpr std::int64_t kGiB = std::int64_t{1} << 30;

    static Machine withDriver(const Scratch& root, const char* fault, const std::optional<QByteArray>& visible = {}) {
        const ScopedVariable faultVariable("FAKE_NVML_FAULT", fault);
        const ScopedVariable visibleVariable("CUDA_VISIBLE_DEVICES", visible);
        return detectMachine(root.path(), programFolder() / "../lib/libfake_nvml.so");
    }

    static Machine withoutDriver(const Scratch& root) {
        const ScopedVariable visible("CUDA_VISIBLE_DEVICES", std::nullopt);
        return detectMachine(root.path(), root / "absent.so");
    }

    static void addPciDevice(Scratch& root, const fs::path& address, const char* vendor, const char* deviceClass) {
        root.write("sys/bus/pci/devices" / address / "vendor", vendor);
        root.write("sys/bus/pci/devices" / address / "class", deviceClass);
    }

    static QString problemOf(const Machine& machine) {
        return QString::fromStdString(machine.gpuProblem.value_or(Message{}).code);
    }

private Q_SLOTS:
    void reportsEachCard() {
        const Json report = machineReport(withDriver(Scratch(), ""));
        QCOMPARE(report.at("gpus").size(), 3U);
        const Json second{{"index", 1},
                          {"uuid", "GPU-aa22"},
                          {"name", "NVIDIA GeForce GTX 1080 Ti"},
                          {"total_bytes", 11 * kGiB},
                          {"free_bytes", 10 * kGiB},
                          {"compute_capability", 61}};
        for (const auto& [key, value] : second.items())
            QCOMPARE(toLine(report.at("gpus").at(1).at(key)), toLine(value));
        QVERIFY(report.at("gpu_problem").is_null());
    }

    void aReportIsReadBackAndAnAbsurdOneIsRefused() {
        Scratch root;
        root.write("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 4194304 kB\n");
        root.write("proc/42/comm", "danlu-cli\n");
        const Json report = machineReport(withDriver(root, ""));
        QCOMPARE(toLine(machineReport(machineFromReport(report))), toLine(report));
        QCOMPARE(machineFromReport(report).afterOwnJobs().gpus.at(0).freeBytes, 23 * kGiB + kGiB / 2);
        const std::vector<std::pair<std::string, Json>> faults{
            {"/gpus", "none"},         {"/gpus/0", 7}, {"/gpus/0/index", -1},  {"/gpus/0/total_bytes", 1e30},
            {"/gpus/0/name", nullptr}, {"/cores", 0},  {"/gpu_problem", "yes"}};
        for (const auto& [place, value] : faults) {
            Json absurd = report;
            absurd[Json::json_pointer(place)] = value;
            QCOMPARE(refusal([&] { machineFromReport(absurd); }).code, "machine_report_invalid");
        }
    }

    void whatOwnJobsHoldIsFreeForOneThatWaits() {
        Scratch root;
        root.write("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 4194304 kB\n");
        root.write("proc/41/comm", "blender\n");
        root.write("proc/41/status", "RssAnon:\t1048576 kB\n");
        root.write("proc/42/comm", "danlu-cli\n");
        root.write("proc/42/status", "RssAnon:\t2097152 kB\nRssFile:\t8388608 kB\nRssShmem:\t1048576 kB\n");
        const Machine now = withDriver(root, "");
        QCOMPARE(now.gpus.at(0).freeBytes, 23 * kGiB);
        QCOMPARE(now.afterOwnJobs().gpus.at(0).freeBytes, 23 * kGiB + kGiB / 2);
        QCOMPARE(now.afterOwnJobs().availableRamBytes, 7 * kGiB);
        QCOMPARE(withDriver(root, "secret users").afterOwnJobs().gpus.at(0).freeBytes, 23 * kGiB);
    }

    void sensorsAreReadWhereTheCardHasThem() {
        const Machine machine = withDriver(Scratch(), "");
        QCOMPARE(machine.gpus.at(0).busyPercent, 97U);
        QCOMPARE(machine.gpus.at(2).celsius, 71U);
        QVERIFY(!machine.gpus.at(2).busyPercent && !machine.gpuProblem);
    }

    void visibleDevices_data() {
        QTest::addColumn<QString>("visible");
        QTest::addColumn<QString>("expected");
        QTest::addColumn<QString>("problem");
        QTest::newRow("reordered") << "2, 0" << "0=GPU-bb33 1=GPU-aa11" << "";
        QTest::newRow("uuid and prefix") << "GPU-aa22,GPU-b" << "0=GPU-aa22 1=GPU-bb33" << "";
        QTest::newRow("ends at a bad entry") << "1,-1,0" << "0=GPU-aa22" << "";
        QTest::newRow("empty") << "" << "" << "";
        QTest::newRow("minus one") << "-1" << "" << "";
        QTest::newRow("out of range") << "3" << "" << "gpu_none_visible";
        QTest::newRow("ambiguous prefix") << "GPU-aa" << "" << "gpu_none_visible";
        QTest::newRow("twice") << "0,0" << "" << "gpu_none_visible";
    }

    void visibleDevices() {
        QFETCH(const QString, visible);
        const Machine machine = withDriver(Scratch(), "", visible.toUtf8());
        QStringList found;
        for (const Gpu& gpu : machine.gpus) found << QString("%1=%2").arg(gpu.index).arg(gpu.uuid.c_str());
        QTEST(found.join(' '), "expected");
        QTEST(problemOf(machine), "problem");
    }

    void unusableDriver_data() {
        QTest::addColumn<QString>("problem");
        QTest::newRow("not loaded") << "gpu_driver_failed";
        QTest::newRow("mismatch") << "gpu_driver_mismatch";
        QTest::newRow("old driver") << "gpu_driver_too_old";
        QTest::newRow("old cards") << "gpu_too_old";
    }

    void unusableDriver() {
        Scratch root;
        addPciDevice(root, "0000:01:00.0", "0x10de\n", "0x030000\n");
        const Machine machine = withDriver(root, QTest::currentDataTag());
        QVERIFY(machine.gpus.empty());
        QTEST(problemOf(machine), "problem");
    }

    void aLostCardLeavesTheOthersTheirNumbers() {
        const Machine machine = withDriver(Scratch(), "lost card");
        QCOMPARE(machine.gpus.size(), 2U);
        QCOMPARE(machine.gpus[1].index, 2);
        QCOMPARE(machineReport(machine).at("gpu_problem").at("arguments").value("detail", ""), "GPU is lost");
    }

    void aMissingDriverMattersOnlyWithACard() {
        Scratch root;
        addPciDevice(root, "0000:00:02.0", "0x8086\n", "0x030000\n");
        addPciDevice(root, "0000:00:03.0", "0x10de\n", "0x040300\n");
        QCOMPARE(problemOf(withoutDriver(root)), "");
        QCOMPARE(problemOf(withDriver(root, "not loaded")), "");
        addPciDevice(root, "0000:01:00.0", "0x10de\n", "0x030200\n");
        QCOMPARE(problemOf(withoutDriver(root)), "gpu_driver_missing");
    }

    void wslShowsItsCardsOnlyThroughTheDriverFolder() {
        Scratch root;
        root.write("usr/lib/wsl/lib/libcuda.so.1", "");
        QCOMPARE(problemOf(withDriver(root, "not loaded")), "gpu_driver_failed");
    }

    void ramWithoutLimits() {
        Scratch root;
        root.write("proc/meminfo", "MemTotal:       67108864 kB\nMemFree: 1 kB\nMemAvailable:   33554432 kB\n");
        root.write("proc/self/cgroup", "0::/\n");
        root.write("sys/fs/cgroup/memory.max", "max\n");
        const Json report = machineReport(withoutDriver(root));
        QCOMPARE(report.at("ram_bytes").get<std::int64_t>(), 64 * kGiB);
        QCOMPARE(report.at("available_ram_bytes").get<std::int64_t>(), 32 * kGiB);
    }

    void aParentGroupsLimitsApply() {
        Scratch root;
        root.write("proc/meminfo", "MemTotal: 67108864 kB\nMemAvailable: 33554432 kB\n");
        root.write("proc/self/cgroup", "0::/slurm/job\n");
        root.write("sys/fs/cgroup/slurm/job/cpu.max", "max 100000\n");
        root.write("sys/fs/cgroup/slurm/cpu.max", "50000 100000\n");
        root.write("sys/fs/cgroup/slurm/memory.max", std::to_string(8 * kGiB));
        root.write("sys/fs/cgroup/slurm/memory.current", std::to_string(5 * kGiB));
        root.write("sys/fs/cgroup/slurm/memory.stat", "anon 1\ninactive_file 1073741824\nactive_file 2147483648\n");
        const Machine machine = withoutDriver(root);
        QCOMPARE(machine.cores, 1);
        QCOMPARE(machine.totalRamBytes, 8 * kGiB);
        QCOMPARE(machine.availableRamBytes, 6 * kGiB);
    }

    void versionOneGroupsAsDockerMountsThem() {
        Scratch root;
        root.write("proc/meminfo", "MemTotal: 67108864 kB\nMemAvailable: 33554432 kB\n");
        root.write("proc/self/cgroup", "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n");
        root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
        root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
        root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", std::to_string(4 * kGiB));
        root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", std::to_string(2 * kGiB));
        root.write("sys/fs/cgroup/memory/memory.stat", "total_inactive_file 1073741824\n");
        const Machine machine = withoutDriver(root);
        QCOMPARE(machine.cores, 1);
        QCOMPARE(machine.availableRamBytes, 3 * kGiB);
    }

    void thisMachine() {
        const Machine machine = detectMachine();
        QVERIFY(machine.cores >= 1);
        QVERIFY(machine.availableRamBytes > 0 && machine.availableRamBytes <= machine.totalRamBytes);
        QVERIFY(freeDiskBytes(Scratch() / "not/made/yet") > 0);
    }
};

const Suite<MachineTests> kMachineSuite;

}  // namespace danlu::test

#include "machine_test.moc"
