#pragma once

#include <memory>

#include "hardware/devices.h"

// A job may borrow an idle card for its previews, but must give it up as soon as another job wants to train there.
// Both are said with locks in the cache folder, which the kernel drops with their process.

namespace danlu {

class CardLock {
public:
    /// Says that a job trains on this card, and returns once no other job has it on loan. Several jobs may claim one
    /// card. Null if there can be no such lock.
    static std::unique_ptr<CardLock> claim(const RankDevice& card);
    /// Null if the card is claimed or on loan.
    static std::unique_ptr<CardLock> borrow(const RankDevice& card);
    /// A borrower must keep asking this.
    static bool isClaimed(const RankDevice& card);

    ~CardLock();
    CardLock(const CardLock&) = delete;
    CardLock& operator=(const CardLock&) = delete;

private:
    explicit CardLock(const RankDevice& card);

    int m_file = -1;
};

/// Claims the GPUs that a value of `parallel.devices` names. A value that is of no use claims none.
std::vector<std::unique_ptr<CardLock>> claimCards(const std::string& description);

/// The GPUs besides `used` on which nothing computes, that are mostly empty, and that no job has claimed.
std::vector<RankDevice> idleCards(const Machine& machine, const std::vector<RankDevice>& used);

}  // namespace danlu
