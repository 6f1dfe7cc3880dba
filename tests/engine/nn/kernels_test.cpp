#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <barrier>
#include <bit>
#include <deque>
#include <set>
#include <thread>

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

/// One CUDA team, played by host threads in the form that its call has on a GPU.
class HostTeam {
public:
    static unsigned index() { return ownIndex; }
    static unsigned count() { return playing->m_form.teamThreads; }
    static bool isAligned() { return playing->m_form.isAligned; }
    static void synchronise() { playing->m_meeting.arrive_and_wait(); }
    static float fromLane(float x, int mask) {
        // The two halves take turns, so no thread overwrites an offer that another has yet to read.
        const std::span offers = std::span(playing->m_offers).subspan(shuffles++ % 2 * count(), count());
        offers[index()] = x;
        playing->m_warpMeetings.at(index() / kernels::kWarp).arrive_and_wait();
        const unsigned other = index() ^ static_cast<unsigned>(mask);
        return other < count() ? offers[other] : NAN;
    }
    static float* shared() { return playing->m_ofWarps.data(); }
    static float exp(float x) { return std::exp(x); }
    static float rsqrt(float x) { return 1 / std::sqrt(x); }
    static unsigned bitsOf(float x) { return std::bit_cast<unsigned>(x); }
    static float floatOf(unsigned bits) { return std::bit_cast<float>(bits); }
    static float fromFp16(unsigned short bits) { return c10::Half(bits, c10::Half::from_bits()); }
    static unsigned toFp16(float x) { return c10::Half(x).x; }
    static unsigned twoBf16(float low, float high) {
        return kernels::roundedToBf16(bitsOf(low)) | kernels::roundedToBf16(bitsOf(high)) << 16;
    }
    static unsigned twoFp8(float low, float high) {
        return kernels::roundedToFp8<HostTeam>(low) | kernels::roundedToFp8<HostTeam>(high) << 8;
    }

    static void launch(const kernels::Call& call, long long teams) {
        HostTeam team(kernels::cudaFormOf(call));
        const kernels::Call fixed = team.m_form.fixed(call);
        std::vector<std::jthread> threads;
        threads.reserve(team.m_form.teamThreads);
        for (int i = 0; i < team.m_form.teamThreads; ++i) {
            threads.emplace_back([&, i] {
                playing = &team;
                ownIndex = i;
                for (long long next = 0; next < teams; ++next) runTeam<kernels::CudaTeam<HostTeam>>(fixed, next);
            });
        }
    }

private:
    explicit HostTeam(const kernels::CudaForm& form)
        : m_form(form), m_meeting(form.teamThreads), m_offers(std::size_t{2} * form.teamThreads) {
        for (int first = 0; first < form.teamThreads; first += kernels::kWarp)
            m_warpMeetings.emplace_back(std::min(form.teamThreads, kernels::kWarp));
    }

    static inline thread_local HostTeam* playing = nullptr;
    static inline thread_local unsigned ownIndex = 0;
    static inline thread_local std::size_t shuffles = 0;

    kernels::CudaForm m_form;
    std::barrier<> m_meeting;
    std::deque<std::barrier<>> m_warpMeetings;
    std::vector<float> m_offers;
    std::array<float, kernels::kWarp> m_ofWarps{};
};

kernels::CudaForm cudaFormFor(const kernels::Task& task) {
    kernels::CudaForm form;
    runFused(task, [&](const kernels::Call& call, long long /*teams*/) { form = kernels::cudaFormOf(call); });
    return form;
}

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
        std::vector<kernels::Launch> launches = kernels::cpuLaunches();
        launches.emplace_back(HostTeam::launch);
        for (const kernels::Launch& launch : launches) {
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
        launches.emplace_back(HostTeam::launch);
        for (const kernels::Launch& launch : launches) {
            const Tensor wide = at::empty_like(all, at::kBFloat16);
            runFused({Kernel::Widen, {all, scales}, {wide}}, launch);
            QVERIFY(sameNumbers(wide, (all.to(at::kFloat) * scales).to(at::kBFloat16)));
        }
    }

    static void everyEightBitNumberIsRoundedAsLibTorchDoes() {
        std::vector<kernels::Launch> launches = kernels::cpuLaunches();
        launches.emplace_back(HostTeam::launch);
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
        for (const kernels::Launch& launch : {kernels::cpuLaunches().front(), kernels::Launch(HostTeam::launch)}) {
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
        // Whether a team is less than a warp, one or more; whether it is aligned; and whether it takes spans.
        std::set<std::tuple<int, bool, bool>> shapes;
        const kernels::Launch launch = [&](const kernels::Call& call, long long teams) {
            const kernels::CudaForm form = kernels::cudaFormOf(call);
            const bool rotates =
                (form.kernel == Kernel::Quantise || form.kernel == Kernel::Rescale) && form.variant > 1;
            shapes.emplace(std::clamp(form.teamThreads - kernels::kWarp, -1, 1), form.isAligned, rotates);
            HostTeam::launch(call, teams);
        };
        const std::vector<Trial> trials{
            {{}, at::kFloat, {2, 1, 2, 330}, 110},      {{}, at::kBFloat16, {1, 2, 1, 1152}, 128},
            {{}, at::kHalf, {1, 2, 1, 7}, 0, false},    {{}, at::kBFloat16, {2, 1, 1, 384}, 128, true, true},
            {{}, at::kHalf, {1, 6, 3, 72}, 72},         {{}, at::kBFloat16, {1, 2, 1, 1068}, 356},
            {{}, at::kFloat, {1, 2, 1, 128}, 64, false}};
        verifyKernels(launch, trials);
        // Groups of four are the only ones that leave a row unaligned.
        for (const Kernel kernel : {Kernel::Quantise, Kernel::Rescale}) {
            for (const std::int64_t width : {36, 48, 1068, 1152}) {
                const Trial trial{.kernel = kernel, .type = at::kBFloat16, .shape = {1, 2, 1, width}, .form = 1};
                VERIFY_AT_MOST(errorOf(trial, at::kCPU, [&](const auto& task) { return runFused(task, launch); }), 1);
            }
        }
        // A team that takes spans has whole warps.
        QCOMPARE(shapes.size(), 10U);
    }

    /// A GPU faults at a load of 16 bytes from an address that is no multiple of 16, which a CPU may let pass.
    static void onlyRowsThatAllStartAtWholePiecesAreAligned() {
        const auto isAligned = [](const Tensor& x, const Tensor& y) {
            return cudaFormFor({Kernel::BiasGelu, {x}, {y}}).isAligned;
        };
        const Tensor wide = at::zeros({3, 96}, at::kBFloat16);
        const Tensor rows = wide.narrow(1, 8, 64);
        QVERIFY(isAligned(rows, rows));
        QVERIFY(!isAligned(wide.narrow(1, 4, 64), rows));
        QVERIFY(!isAligned(rows, wide.narrow(1, 4, 64)));
        QVERIFY(!isAligned(at::zeros({3, 68}, at::kBFloat16).narrow(1, 0, 64), rows));
        QVERIFY(!isAligned(wide.narrow(1, 0, 60), wide.narrow(1, 0, 60)));
    }

    /// Each compilation takes a while, so kernels and generations take turns. Every kernel meets a card that converts
    /// to bf16 and fp8 by arithmetic, and a later one.
    static void everyCudaKernelCompilesAndSoDoesEveryGeneration() {
        const std::array<std::vector<int>, 2> generations{{{50, 61, 70, 75}, {80, 86, 89, 90, 100, 120}}};
        const std::array trials{Trial{{}, at::kBFloat16, {1, 2, 2, 1536}, 128}, Trial{{}, at::kHalf, {1, 2, 1, 18}, 6},
                                Trial{{}, at::kBFloat16, {1, 2, 1, 64}, 64}};
        const auto compiles = [](const Trial& trial, int capability) {
            std::string code;
            errorOf(trial, at::kCPU, [&](const kernels::Task& task) {
                code = kernels::compileForCuda(cudaFormFor(task), capability);
                return runFused(task);
            });
            return code.find(".text.danlu_fused") != std::string::npos;
        };
        for (std::size_t turn = 0; turn < std::size_t{2} * kernels::kKernelCount; ++turn) {
            Trial trial = trials.at(turn % trials.size());
            trial.kernel = static_cast<Kernel>(turn / 2);
            trial.form = static_cast<int>(turn) % kernels::formsOf(trial.kernel);
            const std::vector<int>& side = generations.at(turn % 2);
            QVERIFY(compiles(trial, side.at(turn / 2 % side.size())));
        }
        Trial toFp8 = trials.front();
        toFp8.kernel = Kernel::Quantise;
        toFp8.form = kernels::formsOf(Kernel::Quantise) - 2;
        QVERIFY(compiles(toFp8, 86) && compiles(toFp8, 89));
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
