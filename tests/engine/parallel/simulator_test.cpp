#include "simulator/simulator.h"

#include <ATen/ATen.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <QTest>
#include <barrier>
#include <future>

#include "support/suite.h"

namespace danlu::test {

using at::Tensor;
using simulator::device;

class SimulatorTests : public QObject {
    Q_OBJECT

    static c10::Stream mainStream(int index = 0) { return backend().getDefaultStream(device(index)); }
    static c10::Stream newStream(int index = 0) { return backend().getStreamFromGlobalPool(device(index)); }
    static c10::impl::VirtualGuardImpl backend() { return {c10::kPrivateUse1}; }

    static c10::Event eventOn(c10::Stream stream) {
        c10::Event event(c10::kPrivateUse1);
        event.record(stream);
        return event;
    }

    static void on(c10::Stream stream, const std::function<void()>& work) {
        const c10::StreamGuard guard(stream);
        work();
    }

    /// The simulator's complaint, up to its first colon or comma; empty if it has none.
    static std::string complaint(const std::function<void()>& work) {
        try {
            work();
        } catch (const c10::Error& error) {
            return error.msg().substr(0, error.msg().find_first_of(":,"));
        }
        return {};
    }

    static std::string complaintOn(c10::Stream stream, const std::function<void()>& work) {
        return complaint([&] { on(stream, work); });
    }

    /// On device 0, with no work pending.
    static Tensor settledOnes(at::IntArrayRef sizes) { return at::ones(sizes).to(device(0)); }
    static Tensor pinned(float value) { return at::full({4}, value).pin_memory(); }

    /// A weight after one AdamW step through the kinds of operator that the networks use.
    static Tensor trainOnce(at::Device where, const Tensor& video_BCTHW, const Tensor& initial) {
        const Tensor weight = initial.to(where, initial.scalar_type(), false, /*copy=*/true).requires_grad_();
        const Tensor tokens_BHLD = at::conv3d(video_BCTHW.to(where), weight).flatten(2).transpose(1, 2).unsqueeze(1);
        const Tensor normed = at::layer_norm(at::gelu(tokens_BHLD), {8}).contiguous();
        const Tensor attended = std::get<0>(at::_scaled_dot_product_flash_attention_for_cpu(normed, normed, normed));
        const Tensor again = at::scaled_dot_product_attention(attended, normed, normed);
        at::cat({again, at::rms_norm(attended, {8})}, -1).sin().mean().backward();

        const Tensor gradient = weight.grad().contiguous();
        at::_fused_adamw_({weight.detach()}, {gradient}, {at::zeros_like(gradient)}, {at::zeros_like(gradient)}, {},
                          {at::ones({}, where)}, 0.1, 0.9, 0.999, 0.01, 1e-8, false, false);
        return at::stack({weight.detach(), gradient}).cpu();
    }

private Q_SLOTS:
    void init() { simulator::reset(); }

    void resultsEqualTheCpus() {
        for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
            const Tensor video_BCTHW = at::randn({2, 3, 3, 4, 4}, type);
            const Tensor weight = at::randn({8, 3, 2, 2, 2}, type);
            const Tensor expected = trainOnce(at::kCPU, video_BCTHW, weight);
            QVERIFY(!expected[0].equal(weight));
            QVERIFY(trainOnce(device(3), video_BCTHW, weight).equal(expected));
        }
    }

    void outArgumentsGrowAndViewsShareMemory() {
        Tensor out = at::empty({0}, device(0));
        at::arange_out(out, 6);
        out.view({2, 3}).select(1, 1).zero_();
        QVERIFY(out.cpu().equal(at::tensor({0.F, 0.F, 2.F, 3.F, 0.F, 5.F})));
        QVERIFY(at::empty({3}, device(0)).isnan().all().item<bool>());
    }

    void devicesDoNotMix() {
        const Tensor first = at::ones({2}, device(0));
        const std::string mixed = "Expected all tensors to be on the same device";
        QCOMPARE(complaint([&] { first + at::ones({2}, device(1)); }), mixed);
        QCOMPARE(complaint([&] { first + at::ones({2}); }), mixed);
        QCOMPARE(complaint([&] { at::cat({at::ones({2}), first}); }), mixed);
        QCOMPARE(complaint([&] { first* at::ones({}); }), "");
        QVERIFY_THROWS_EXCEPTION(c10::Error, at::randn({2}, device(0)));
    }

    void memoryIsCountedAndLimited() {
        c10::DeviceAllocator* allocator = at::getDeviceAllocator(c10::kPrivateUse1);
        const auto bytes = [&] { return allocator->getDeviceStats(1).allocated_bytes[0]; };
        const std::int64_t before = bytes().current;
        simulator::setCapacity(1, before + 10'000);
        {
            const Tensor kept = at::ones({1000}, device(1));
            QCOMPARE(bytes().current - before, 4096);
            QCOMPARE(allocator->getMemoryInfo(1).first, 10'000U - 4096);
            QVERIFY_THROWS_EXCEPTION(c10::OutOfMemoryError, kept.sin().cos());
            QCOMPARE(at::ones({10'000}, device(0)).numel(), 10'000);
        }
        QCOMPARE(bytes().current, before);
        QCOMPARE(bytes().peak - before, 8192);
        allocator->resetPeakStats(1);
        QCOMPARE(bytes().peak, before);
    }

    void hostWaitsAreCounted() {
        const Tensor values = pinned(1).to(device(2), /*non_blocking=*/true).exp();
        pinned(0).copy_(values, /*non_blocking=*/true);
        QCOMPARE(simulator::hostWaits(2), 0);
        values.sum().item();
        values.cpu();
        values.index({values > 0});
        values.copy_(at::ones({4}), /*non_blocking=*/true);
        eventOn(mainStream(2)).synchronize();
        QCOMPARE(simulator::hostWaits(2), 5);
        QCOMPARE(simulator::hostWaits(0), 0);
    }

    void aReadWaitsForTheWrite() {
        const Tensor buffer = settledOnes({8});
        const c10::Stream side = newStream();
        const c10::Event tooEarly = eventOn(side);
        on(side, [&] { buffer.mul_(2); });
        QCOMPARE(complaint([&] { buffer.sum(); }), "Missing stream wait");
        tooEarly.block(mainStream());
        QCOMPARE(complaint([&] { buffer.cpu(); }), "Missing stream wait");
        eventOn(side).block(mainStream());
        QCOMPARE(buffer.sum().item<float>(), 16.F);
    }

    void aWriteWaitsForEveryRead() {
        const Tensor buffer = settledOnes({8});
        const c10::Stream side = newStream();
        QCOMPARE(complaintOn(side, [&] { buffer.sum(); }), "");
        QCOMPARE(complaint([&] { buffer.sum(); }), "");
        QCOMPARE(complaint([&] { buffer.zero_(); }), "Missing stream wait");
        QCOMPARE(complaint([&] { at::_foreach_add_({buffer}, 1); }), "Missing stream wait");
        eventOn(side).block(mainStream());
        QCOMPARE(complaint([&] { buffer.zero_(); }), "");
    }

    void theOptimizerCountsAsWritingItsState() {
        const Tensor moment = settledOnes({8});
        const auto ones = [] { return at::ones({8}, device(0)); };
        at::_fused_adamw_({ones()}, {ones()}, {moment}, {ones()}, {}, {at::ones({}, device(0))}, 0.1, 0.9, 0.999, 0,
                          1e-8, false, false);
        QCOMPARE(complaintOn(newStream(), [&] { moment.sum(); }), "Missing stream wait");
    }

    void aKernelsResultCountsAsWritten() {
        const Tensor result = settledOnes({8}).exp();
        QCOMPARE(complaintOn(newStream(), [&] { result.sum(); }), "Missing stream wait");
    }

    void orderPassesThroughOtherStreamsAndTheHost() {
        const Tensor buffer = at::ones({8}, device(0));
        const c10::Stream relay = newStream(1);
        const c10::Stream last = newStream();
        eventOn(mainStream()).block(relay);
        eventOn(relay).block(last);
        QCOMPARE(complaintOn(last, [&] { buffer.zero_(); }), "");
        last.synchronize();
        QCOMPARE(complaint([&] { buffer.zero_(); }), "");
    }

    void onlySharedBytesRace() {
        const Tensor flat = settledOnes({24});
        const Tensor grid = settledOnes({4, 6});
        const c10::Stream side = newStream();
        on(side, [&] { flat.slice(0, 0, 12).zero_(); });
        on(side, [&] { grid.slice(1, 0, 3).zero_(); });
        QCOMPARE(complaint([&] { flat.slice(0, 12).zero_(); }), "");
        QCOMPARE(complaint([&] { grid.slice(1, 3).t().zero_(); }), "");
        QCOMPARE(complaint([&] { flat.view(at::kByte).slice(0, 47, 48).sum(); }), "Missing stream wait");
        QCOMPARE(complaint([&] { grid[3][2].sum(); }), "Missing stream wait");
        QCOMPARE(complaint([&] { grid.select(1, 2).sum(); }), "Missing stream wait");
    }

    void freedMemoryMustBeOutOfUse() {
        const c10::Stream side = newStream();
        const auto complaintAfter = [&](const std::function<void(const Tensor&)>& precaution) {
            {
                const Tensor buffer = settledOnes({8});
                on(side, [&] { buffer.sum(); });
                precaution(buffer);
            }
            return complaint([] { at::empty({8}, device(0)); });
        };
        QCOMPARE(complaintAfter([](const Tensor&) {}), "Missing stream wait");
        QCOMPARE(complaintAfter([&](const Tensor&) { eventOn(side).block(mainStream()); }), "");
        QCOMPARE(complaintAfter([&](const Tensor& buffer) { buffer.record_stream(side); }), "");
    }

    void aDownloadArrivesWhenTheHostHasWaited() {
        const Tensor host = at::empty({4}, at::TensorOptions().pinned_memory(true));
        QVERIFY(host.is_pinned() && !at::empty({4}).is_pinned());
        host.copy_(at::full({4}, 3.F, device(0)), /*non_blocking=*/true);
        QVERIFY(host.isnan().all().item<bool>());
        QCOMPARE(complaintOn(newStream(), [&] { host.to(device(0), /*non_blocking=*/true); }), "Missing stream wait");
        eventOn(mainStream()).synchronize();
        QVERIFY(host.equal(at::full({4}, 3.F)));
    }

    void offloadedValuesComeBackWithoutAHostWait() {
        const Tensor host = pinned(0);
        host.copy_(at::full({4}, 3.F, device(0)), /*non_blocking=*/true);
        const Tensor back = host.to(device(0), /*non_blocking=*/true);
        host.copy_(back * 2, /*non_blocking=*/true);
        QCOMPARE(simulator::hostWaits(0), 0);
        QCOMPARE(back.sum().item<float>(), 12.F);
        QCOMPARE(host.sum().item<float>(), 24.F);
    }

    void anUploadsSourceMustNotChangeEarly() {
        const Tensor host = pinned(1);
        const Tensor target = host.to(device(0), /*non_blocking=*/true);
        mainStream().synchronize();
        host.fill_(2);
        target.copy_(host, /*non_blocking=*/true);
        host.fill_(3);
        QCOMPARE(complaint([] { mainStream().synchronize(); }), "Missing host wait");
    }

    void ranksCopyFromEachOther_data() {
        QTest::addColumn<bool>("waits");
        QTest::newRow("with the wait") << true;
        QTest::newRow("without") << false;
    }

    void ranksCopyFromEachOther() {
        QFETCH(const bool, waits);
        std::array<Tensor, 2> buffers;
        std::array<std::optional<c10::Event>, 2> filled;
        std::barrier meeting(2);
        const auto rank = [&](int own) {
            const int peer = 1 - own;
            buffers[own] = at::empty({2, 4}, device(own));
            buffers[own][own].fill_(own + 1);
            filled[own] = eventOn(mainStream(own));
            meeting.arrive_and_wait();
            if (waits) filled[peer]->block(mainStream(own));
            return complaint([&] { buffers[own][peer].copy_(buffers[peer][peer], /*non_blocking=*/true); });
        };
        std::future<std::string> second = std::async(std::launch::async, rank, 1);
        const std::string expected = waits ? "" : "Missing stream wait";
        QCOMPARE(rank(0), expected);
        QCOMPARE(second.get(), expected);
        if (waits) QCOMPARE(buffers[0].sum().item<float>() + buffers[1].sum().item<float>(), 24.F);
    }
};

const Suite<SimulatorTests> kSimulatorSuite;

}  // namespace danlu::test

#include "simulator_test.moc"
