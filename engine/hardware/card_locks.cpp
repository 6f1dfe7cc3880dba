#include "hardware/card_locks.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/installation.h"

namespace danlu {
namespace {

/// The bytes of a card's file that are locked.
constexpr off_t kClaimByte = 0;
constexpr off_t kLoanByte = 1;
/// A borrower that is stuck in the driver may never leave.
constexpr std::chrono::seconds kLongestHandOver{30};
/// A desktop takes less than these. A program that holds more may want the rest at any moment.
constexpr unsigned kIdlePercent = 10;
constexpr double kMostlyFree = 0.85;

/// Negative if it cannot be opened. Then no lock can be had, so nothing is borrowed.
int openFileOf(const RankDevice& card) try {
    makePrivateFolder(cacheFolder());
    makeFolder(cacheFolder() / "cards");
    return ::open((cacheFolder() / "cards" / card.uuid).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
} catch (const Error&) {
    return -1;
}

struct flock lockOfByte(off_t byte, short type) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool lockByte(int file, off_t byte, short type) {
    struct flock lock = lockOfByte(byte, type);
    return ::fcntl(file, F_OFD_SETLK, &lock) == 0;
}

bool isByteLocked(int file, off_t byte) {
    struct flock lock = lockOfByte(byte, F_WRLCK);
    return ::fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

CardLock::CardLock(const RankDevice& card) : m_file(openFileOf(card)) {}

CardLock::~CardLock() {
    if (m_file >= 0) ::close(m_file);
}

std::unique_ptr<CardLock> CardLock::claim(const RankDevice& card) {
    std::unique_ptr<CardLock> lock(new CardLock(card));
    if (!lockByte(lock->m_file, kClaimByte, F_RDLCK)) return nullptr;
    const auto deadline = std::chrono::steady_clock::now() + kLongestHandOver;
    while (isByteLocked(lock->m_file, kLoanByte) && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return lock;
}

std::unique_ptr<CardLock> CardLock::borrow(const RankDevice& card) {
    std::unique_ptr<CardLock> lock(new CardLock(card));
    // Each side locks before it looks, so they cannot both miss the other.
    if (!lockByte(lock->m_file, kLoanByte, F_WRLCK) || isByteLocked(lock->m_file, kClaimByte)) return nullptr;
    return lock;
}

bool CardLock::isClaimed(const RankDevice& card) {
    return isByteLocked(CardLock(card).m_file, kClaimByte);
}

std::vector<std::unique_ptr<CardLock>> claimCards(const std::string& description) try {
    std::vector<std::unique_ptr<CardLock>> claims;
    for (const RankDevice& card : selectDevices(description, detectMachine())) {
        if (card.kind == RankDevice::Kind::Gpu) claims.push_back(CardLock::claim(card));
    }
    return claims;
} catch (const InputError&) {
    return {};
}

std::vector<RankDevice> idleCards(const Machine& machine, const std::vector<RankDevice>& used) {
    std::vector<RankDevice> idle;
    for (const Gpu& gpu : machine.gpus) {
        const bool isEmpty = static_cast<double>(gpu.freeBytes) >= kMostlyFree * static_cast<double>(gpu.totalBytes);
        if (!isEmpty || gpu.ownBytes > 0 || gpu.busyPercent.value_or(0) > kIdlePercent) continue;
        const RankDevice card = selectDevices(std::to_string(gpu.index), machine).front();
        if (std::ranges::count(used, gpu.uuid, &RankDevice::uuid) == 0 && !CardLock::isClaimed(card))
            idle.push_back(card);
    }
    return idle;
}

}  // namespace danlu
