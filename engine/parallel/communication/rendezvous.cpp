#include "parallel/communication/rendezvous.h"

#include <algorithm>

#include "nn/out_of_memory.h"

namespace danlu {

void throwMismatch(int rank, const Seat& seat, int otherRank, const Seat& otherSeat) {
    throw Error("ranks_disagree", {{"rank", rank},
                                   {"collective", seat.purpose},
                                   {"sample", seat.activity},
                                   {"other_rank", otherRank},
                                   {"other_collective", otherSeat.purpose},
                                   {"other_sample", otherSeat.activity}});
}

void throwAsError(const std::exception_ptr& failure, int rank, const Seat& seat) {
    try {
        std::rethrow_exception(failure);
    } catch (const Error&) {
        throw;
    } catch (const std::exception& error) {
        if (isOutOfMemory(error)) throw OutOfMemory("out_of_memory", {{"rank", rank}});
        throw Error("rank_failed", {{"rank", rank},
                                    {"collective", seat.purpose},
                                    {"sample", seat.activity},
                                    {"detail", describe(error).arguments.at("detail")}});
    }
}

Message stallMessage(std::span<const Seat> seats, int seconds) {
    const auto laggard =
        std::ranges::min_element(seats, {}, [](const Seat& seat) { return std::pair(seat.waiting, seat.meetings); });
    const auto waiter = std::ranges::find_if(seats, &Seat::waiting);
    return Message{"rank_stalled",
                   {{"rank", laggard - seats.begin()},
                    {"seconds", seconds},
                    {"collective", (waiter == seats.end() ? laggard : waiter)->purpose},
                    {"sample", laggard->activity}}};
}

}  // namespace danlu
