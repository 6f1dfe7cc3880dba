#include "base/installation.h"
#include "helpers/small_job.h"
#include "helpers/training_checks.h"
#include "plan/report.h"
#include "runner/probes/link_probe.h"
#include "support/environment.h"
#include "support/suite.h"

namespace danlu::test {

class PlannerTests : public QObject {
    Q_OBJECT

    SmallJob m_job;

    [[nodiscard]] Json plan(const std::vector<std::string>& assignments) const {
        JobSetup setup = JobSetup::from(m_job.settings(assignments), JobSetup::Purpose::Planning);
        const SampleSet samples = collectSamples(setup.job, *setup.model);
        Json report = planReport(setup.plan(samples), setup.job);
        report["job"] = setup.file.values();
        return report;
    }

private Q_SLOTS:
    void aLoraWithRoomStaysSimple() {
        const Json report = plan({"parallel.devices=2x48GiB", "train.batch=4"});
        QCOMPARE(report.at("stage"), 0);
        QCOMPARE(report.at("checkpointing"), "none");
        QCOMPARE(report.at("offload"), Json::array());
        QCOMPARE(report.at("precision"), "bf16");
        QCOMPARE(report.at("base_precision"), "same");
    }

    void aReleasedModelIsPlannedByNameAndFoundInTheHubCache() {
        const std::string name = "model.path=Wan-AI/Wan2.1-T2V-14B";
        Scratch hub;
        const ScopedVariable cache("HF_HUB_CACHE", hub.path().c_str());
        // 14.3 billion weights in bf16.
        const Json report = plan({name, "parallel.devices=1x80GiB", "parallel.checkpointing=full"});
        QVERIFY(report.at("peak_bytes")[0] > 28.6e9 && report.at("peak_bytes")[0] < 31e9);
        QCOMPARE(failureOf([&] { m_job.train({name}); }).code, "model_not_downloaded");

        const fs::path repository = "models--Wan-AI--Wan2.1-T2V-14B-Diffusers";
        hub.write(repository / "refs/main", "abc");
        fs::create_directory(hub / repository / "snapshots");
        fs::create_directory_symlink(starterModelFolder(), hub / repository / "snapshots/abc");
        QVERIFY(JobSetup::from(m_job.settings({name})).model->trainable().weights->contains("proj_out.weight"));
    }

    static void aMeasuredLinkGoesIntoTheStepTime() {
        const SmallJob job;
        JobSetup setup =
            JobSetup::from(job.settings({"parallel.devices=2x24GiB", "parallel.stage=3", "parallel.host_memory=8GiB"}));
        setup.devices[0].uuid = "GPU-1";
        setup.devices[1].uuid = "GPU-2";
        const SampleSet samples = collectSamples(setup.job, *setup.model);
        const double unprobed = setup.plan(samples).chosen.stepSeconds;
        rememberLinkSpeed(setup.devices, 1e5);
        QVERIFY(setup.plan(samples).chosen.stepSeconds > 10 * unprobed);
        setup.devices[1].uuid = "GPU-3";
        QCOMPARE(setup.plan(samples).chosen.stepSeconds, unprobed);
    }

    void whatTheUserSetIsKeptOrRefused() {
        const Json report = plan({"parallel.stage=2", "parallel.checkpointing={ none = 1, full = 1 }"});
        QCOMPARE(report.at("stage"), 2);
        QCOMPARE(report.at("checkpointing"), Json({{"none", 1}, {"full", 1}}));
        const auto refusal = [&](const std::vector<std::string>& settings) {
            return failureOf([&] { std::ignore = plan(settings); }).code;
        };
        QCOMPARE(refusal({"parallel.checkpointing={ none = 5 }"}), "checkpointing_count");
        QCOMPARE(refusal({"parallel.sequence=4"}), "sequence_uneven");
        QCOMPARE(refusal({"parallel.devices=4xGTX1080Ti", "train.precision=bf16"}), "bf16_unsupported");
        QCOMPARE(plan({"parallel.devices=4xGTX1080Ti"}).at("precision"), "fp32");
    }

    void spareMemoryGoesToBlocksThatNeedNotRecompute() {
        const auto within = [&](const std::string& more) {
            return plan({"model.path=starter", "data.width=256", "data.height=256", "parallel.devices=cpu:1",
                         "train.batch=1", more});
        };
        const std::int64_t none = within("parallel.checkpointing=none").at("peak_bytes")[0];
        const std::int64_t selective = within("parallel.checkpointing=selective").at("peak_bytes")[0];
        const Json between = within("parallel.devices=cpu:1x" + std::to_string((none + selective) / 2 >> 10) + "KiB");
        QVERIFY(between.at("checkpointing").value("none", 0) > 0 &&
                between.at("checkpointing").value("selective", 0) > 0);
    }

    void aRefusalNamesTheNearestJobsThatFit() {
        const std::vector<std::string> tooLarge{"model.path=starter",  "data.width=512",
                                                "data.height=512",     "train.method=full",
                                                "parallel.offload=[]", "parallel.devices=cpu:1x46MiB"};
        const Json refused = plan(tooLarge);
        QCOMPARE(refused.at("fits"), false);
        QCOMPARE(refused.at("advice").size(), 3U);
        for (const Json& advice : refused.at("advice")) {
            std::vector<std::string> followed = tooLarge;
            for (const auto& [key, value] : advice.at("settings").items()) followed.push_back(key + "=" + value.dump());
            QVERIFY2(plan(followed).at("fits") == true, advice.dump().c_str());
        }
    }

    static void shrinkingCapsGiveLeanerPlansWithTheSameLosses() {
        const std::vector<std::string> common{"model.path=starter",   "data.width=96", "data.height=96",
                                              "train.method=full",    "train.steps=2", "train.batch=4",
                                              "train.optimizer=adamw"};
        // The clips are smaller than this job's size, which is no fault of its plan.
        const auto warningsOf = [](const SmallJob& job) {
            Json messages = Json::array();
            for (const Json& warning : job.events("warning")) {
                if (warning.at("code") != "media_enlarged") messages.push_back(warning.at("message"));
            }
            return messages;
        };
        const SmallJob roomy;
        roomy.train(common);
        std::int64_t peak = roomy.column("plan", "peak_bytes")[0][0];
        int plans = 0;
        for (;; ++plans) {
            const SmallJob job;
            std::vector<std::string> settings = common;
            const std::int64_t cap = peak * 4 / 5;
            settings.push_back("parallel.devices=cpu:2x" + std::to_string(cap >> 10) + "KiB");
            const std::string outcome = failureOf([&] { job.train(settings); }).code;
            if (outcome == "nothing_fits") {
                const Json advice = job.column("plan", "advice")[0];
                QVERIFY(!advice.empty());
                for (const auto& [key, value] : advice[0].at("settings").items())
                    settings.push_back(key + "=" + value.dump());
                job.train(settings);
                QCOMPARE(warningsOf(job), Json::array());
                break;
            }
            QCOMPARE(outcome, "no error");
            QCOMPARE(warningsOf(job), Json::array());

            peak = job.column("plan", "peak_bytes")[0][0];
            double measured = 0;
            for (const Json& step : job.column("step", "peak_bytes")) {
                for (const Json& rank : step) measured = std::max(measured, rank.get<double>());
            }
            VERIFY_AT_MOST(std::abs(static_cast<double>(peak) / measured - 1), 0.05);
            const double loss = job.column("step", "loss")[1];
            VERIFY_AT_MOST(std::abs(loss / roomy.column("step", "loss")[1].get<double>() - 1), kParityTolerance);
        }
        QVERIFY(plans >= 3);
    }
};

const Suite<PlannerTests> kPlannerSuite;

}  // namespace danlu::test

#include "planner_test.moc"
