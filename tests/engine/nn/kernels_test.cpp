#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <barrier>
#include <bit>

#include "helpers/training_checks.h"
#include "nn/kernels/check.h"
#include "nn/kernels/cuda_launch.h"
#include "nn/kernels/cuda_team.h"
#include "nn/kernels/int8_product.h"
#include "parallel/ranks/kernel_check.h"
#include "simulator/simulator.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

using kernels::Kernel;
using kernels::runFused;
using kernels::Trial;

/// A CUDA block of two warps, played by host threads.
struct HostBlock {
    static constexpr int kThreads = 64;
    static inline thread_local int index = 0;
    static inline std::barrier<> meeting{kThreads};
    static inline std::array<std::barrier<>, 2> warpMeetings{std::barrier<>(32), std::barrier<>(32)};
    static inline std::array<float, kThreads> offers;
    static inline std::array<float, 32> warpSums;

    static int thread() { return index; }
    static int threads() { return kThreads; }
    static void synchronise() { meeting.arrive_and_wait(); }
    static float fromLane(float x, int mask) {
        offers.at(index) = x;
        warpMeetings.at(index / 32).arrive_and_wait();
        const float theirs = offers.at(index ^ mask);
        warpMeetings.at(index / 32).arrive_and_wait();
        return theirs;
    }
    static float* shared() { return warpSums.data(); }
    static float exp(float x) { return std::exp(x); }
    static float rsqrt(float x) { return 1 / std::sqrt(x); }
    static unsigned bitsOf(float x) { return std::bit_cast<unsigned>(x); }
    static float floatOf(unsigned bits) { return std::bit_cast<float>(bits); }
    static float fromFp16(unsigned short bits) { return c10::Half(bits, c10::Half::from_bits()); }
    static unsigned short toFp16(float x) { return c10::Half(x).x; }

    static void launch(const kernels::Call& call, long long teams) {
        std::vector<std::jthread> block;
        for (int i = 0; i < kThreads; ++i) {
            block.emplace_back([&, i] {
                index = i;
                for (long long team = 0; team < teams; ++team) runTeam<kernels::CudaTeam<HostBlock>>(call, team);
            });
        }
    }
};

void verifyKernels(const kernels::Launch& launch, const std::vector<Trial>& trials) {
    for (int kernel = 0; kernel < kernels::kKernelCount; ++kernel) {
        const auto forms = static_cast<std::size_t>(kernels::formsOf(static_cast<Kernel>(kernel)));
        for (std::size_t turn = 0; turn < std::max(trials.size(), forms); ++turn) {
            Trial trial = trials[turn % trials.size()];
            trial.kernel = static_cast<Kernel>(kernel);
            trial.form = static_cast<int>(turn % forms);
            const double error = errorOf(trial, at::kCPU, [&](const auto& task) { return runFused(task, launch); });
            QVERIFY2(error <= 1, c10::str("kernel ", kernel, ", form ", trial.form, ", ", trial.type, ", ", trial.shape,
                                          ": ", error)
                                     .c_str());
        }
    }
}

Tensor convertedBy(const kernels::Launch& launch, const Tensor& values, at::ScalarType type) {
    const Tensor result = at::empty_like(values, type);
    runFused({Kernel::GatedSumBackward, {values, at::ones(values.sizes())}, {result}}, launch);
    return result;
}

bool sameNumbers(const Tensor& left, const Tensor& right) {
    return left.to(at::kFloat).allclose(right.to(at::kFloat), 0, 0, /*equal_nan=*/true);
}

/// On the simulated accelerator, one kernel's results are a percent too large.
void miscompiled(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
    const auto arguments = std::span(*stack).last(operation.schema().arguments().size());
    const bool faulty = arguments[0].toInt() == static_cast<int>(Kernel::RmsNorm);
    const std::vector<Tensor> outputs = arguments[2].toTensorVector();
    const auto onHost = [](std::vector<Tensor> tensors) {
        for (Tensor& tensor : tensors) tensor = tensor.defined() ? tensor.cpu().contiguous() : tensor;
        return tensors;
    };
    const std::vector<Tensor> results = onHost(outputs);
    arguments[1] = onHost(arguments[1].toTensorVector());
    arguments[2] = results;
    operation.callBoxed(stack);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i].defined()) outputs[i].copy_(faulty ? results[i] * 1.01 : results[i]);
    }
}

}  // namespace

class KernelTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void everyInstructionSetEqualsTheReference() {
        std::vector<Trial> trials;
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16, at::kHalf}) {
            trials.insert(trials.end(), {{{}, type, {2, 300, 1, 384}, 128},
                                         {{}, type, {3, 7, 5, 18}, 6},
                                         {{}, type, {1, 3, 1, 2118}, 706},
                                         {{}, type, {2, 1, 1, 37}, 0, false}});
        }
        for (const int threads : {2, 1}) {
            at::set_num_threads(threads);
            for (const kernels::Launch& launch : kernels::cpuLaunches()) verifyKernels(launch, trials);
        }
    }

    static void sixteenBitTypesAreConvertedAsLibTorchDoes() {
        const Tensor patterns = at::arange(-32768, 32768, at::kShort);
        for (const kernels::Launch& launch : kernels::cpuLaunches()) {
            for (const at::ScalarType type : {at::kBFloat16, at::kHalf}) {
                const Tensor all = patterns.view(type).to(at::kFloat);
                QVERIFY(sameNumbers(convertedBy(launch, patterns.view(type), at::kFloat), all));
                // Ties, what lies on either side of them, and what overflows.
                const Tensor ties = all / 2 + all.roll(1) / 2;
                const Tensor values = at::cat({all, ties, ties * 1.00001, ties * 0.99999, all * 1.0004});
                QVERIFY(sameNumbers(convertedBy(launch, values, type), values.to(type)));
            }
        }
    }

    static void everyFp8NumberIsWidenedAsLibTorchDoes() {
        const Tensor all = at::arange(256, at::kShort).to(at::kByte).view(at::kFloat8_e4m3fn).view({2, 128});
        const Tensor scales = at::tensor({0.37F, 3.0F}).unsqueeze(1);
        std::vector<kernels::Launch> launches = kernels::cpuLaunches();
        launches.emplace_back(HostBlock::launch);
        for (const kernels::Launch& launch : launches) {
            const Tensor wide = at::empty_like(all, at::kBFloat16);
            runFused({Kernel::Widen, {all, scales}, {wide}}, launch);
            QVERIFY(sameNumbers(wide, (all.to(at::kFloat) * scales).to(at::kBFloat16)));
        }
    }

    static void everyEightBitNumberIsRoundedAsLibTorchDoes() {
        std::vector<kernels::Launch> launches = kernels::cpuLaunches();
        launches.emplace_back(HostBlock::launch);
        for (const at::ScalarType type : {at::kChar, at::kFloat8_e4m3fn}) {
            // With the type's largest among them, the scale is 1.
            const Tensor levels = at::arange(type == at::kChar ? 128 : 127, at::kChar).view(type).to(at::kFloat);
            const Tensor ties = levels / 2 + levels.roll(1) / 2;
            const Tensor x =
                at::cat({levels, ties, ties * 1.0001, ties * 0.9999}) * at::tensor({1.0F, -1.0F}).unsqueeze(1);
            for (const kernels::Launch& launch : launches) {
                const std::array outputs{at::empty_like(x, type), at::empty({2, 1})};
                runFused({Kernel::Quantise, {x}, outputs}, launch);
                QVERIFY(sameNumbers(outputs[0], (type == at::kChar ? x.round() : x).to(type)));
                QVERIFY(outputs[1].equal(at::ones({2, 1})));
            }
        }
    }

    /// Otherwise a step in fp16 would not notice that its gradients have overflowed.
    static void aRowThatIsNotFiniteGetsSuchAScale() {
        const Tensor x = at::zeros({3, 512});
        x[0][300] = NAN;
        x[1][7] = -INFINITY;
        for (const kernels::Launch& launch : {kernels::cpuLaunches().front(), kernels::Launch(HostBlock::launch)}) {
            for (const int group : {1, 16}) {
                const std::array outputs{at::empty_like(x, at::kChar), at::empty({3, 1})};
                runFused({.kernel = Kernel::Quantise, .inputs = {x}, .outputs = outputs, .variant = group}, launch);
                QVERIFY(outputs[1].isfinite().flatten().equal(at::tensor({0, 0, 1}).to(at::kBool)));
                QVERIFY(!outputs[0][2].any().item<bool>());
            }
        }
    }

    static void int8ProductsOnTheCpuAreExact() {
        // More than a tile and a stretch in every direction, with rests, and with the extremes of the type.
        const Tensor left = Random(0).uniform({391, 1600}, 140).clamp(-128, 127).to(at::kChar);
        const Tensor right = Random(1).uniform({517, 1616}, 140).clamp(-128, 127).to(at::kChar).narrow(1, 16, 1600);
        const Tensor expected = left.to(at::kDouble).mm(right.to(at::kDouble).t()).to(at::kInt);
        for (std::size_t set = 0; set < kernels::cpuLaunches().size(); ++set) {
            const Tensor found = at::full_like(expected, 7);
            kernels::runOnCpu(kernels::Int8Product{left.data_ptr<std::int8_t>(), right.data_ptr<std::int8_t>(),
                                                   found.data_ptr<std::int32_t>(), 391, 517, 1600, 1600, 1616},
                              4 << set);
            QVERIFY(found.equal(expected));
        }
    }

    static void geluIsExactOverItsWholeRangeAndKeepsNans() {
        const Tensor x = at::cat({at::linspace(-12, 12, 4001), at::tensor({-1e6F, 1e6F, NAN})});
        const Tensor y = at::empty_like(x);
        runFused({Kernel::BiasGelu, {x}, {y}});
        QVERIFY(y.allclose(at::gelu(x.to(at::kDouble), "tanh").to(at::kFloat), 1e-6, 1e-7, /*equal_nan=*/true));
    }

    static void aParameterForEachRowGetsItsOwnGradient() {
        const Tensor x = Random(1).normal({2, 5, 6});
        const Tensor gate = Random(2).normal({5, 6});
        const Tensor sum = runFused({Kernel::GatedSumBackward, {x, gate, x}, {at::empty_like(x)}, {gate}})[0];
        QVERIFY(sum.allclose(x.square().sum(0)));
    }

    static void theCudaTeamEqualsTheReferenceOnHostThreads() {
        verifyKernels(HostBlock::launch, {{{}, at::kFloat, {2, 1, 2, 330}, 110},
                                          {{}, at::kBFloat16, {1, 2, 1, 256}, 128},
                                          {{}, at::kHalf, {1, 2, 1, 7}, 0, false}});
    }

    static void theCudaKernelCompilesForEveryGeneration() {
        for (const int capability : {50, 61, 70, 75, 80, 86, 89, 90, 100, 120}) {
            const std::string code = kernels::compileForCuda(capability);
            for (int kernel = 0; kernel < kernels::kKernelCount; ++kernel) {
                QVERIFY(code.find(".text." + cudaEntryName(static_cast<Kernel>(kernel)) + '\0') != std::string::npos);
            }
        }
    }

    static void aKernelThatFailsItsCheckGivesWayWithAWarning() {
        const RandomWan wan;
        const Trajectory expected = wan.follow(cpuRanks(1), {}, 2);
        const PoolOptions ranks = simulatedRanks(1);
        const at::Device device = ranks.devices.front();
        {
            torch::Library library(torch::Library::IMPL, "danlu", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
            library.impl("fused", torch::CppFunction::makeFromBoxedFunction<miscompiled>());
            QVERIFY(wan.follow(ranks, {}, 2).distanceTo(expected) > kParityTolerance);

            kernels::distrust(device);
            RankPool pool(ranks);
            const std::vector<Message> warnings = checkKernels(pool);
            QVERIFY(checkKernels(pool).empty());
            QCOMPARE(warnings.size(), 1U);
            QCOMPARE(warnings.front().code, "kernels_replaced");
            QCOMPARE(warnings.front().arguments.at("kernels"), Json({"rms_norm"}));
            VERIFY_AT_MOST(wan.follow(ranks, {}, 2).distanceTo(expected), kParityTolerance);
        }
        QVERIFY(!kernels::checkKernels(device));
        QVERIFY(isTrusted(Kernel::RmsNorm, device));
        QVERIFY(!isTrusted(Kernel::RmsNorm, {at::kCUDA, 0}));
    }

    static void trainingGoesOnWhenNoKernelRuns() {
        RandomWan wan;
        wan.loraRank = 0;
        const PoolOptions ranks = simulatedRanks(1);
        {
            torch::Library library(torch::Library::IMPL, "danlu", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__);
            library.impl("fused", [](std::int64_t, at::TensorList, at::TensorList, std::int64_t, double, std::int64_t) {
                TORCH_CHECK(false, "The driver is too old");
            });
            const Message warning = kernels::checkKernels(ranks.devices.front()).value();
            QCOMPARE(std::ssize(warning.arguments.at("kernels")), kernels::kKernelCount);
            QCOMPARE(warning.arguments.at("detail"), Json("The driver is too old"));
            VERIFY_AT_MOST(wan.follow(ranks, {}, 2).distanceTo(wan.follow(cpuRanks(1), {}, 2)), kParityTolerance);
        }
        QVERIFY(!kernels::checkKernels(ranks.devices.front()));
    }
};

const Suite<KernelTests> kKernelSuite;

}  // namespace danlu::test

#include "kernels_test.moc"
