#pragma once

#include "parallel/ranks/rank_pool.h"

namespace danlu {

/// Times each of this process's ranks for a second or two. Call checkKernels first, so that attention has its fastest
/// kernel. The result has an object for each rank, with what it gets done in a second:
///
/// - `product_flops` and `attention_flops` in the card's 16-bit type, which `half_type` names
/// - `fp32_product_flops` and `fp32_attention_flops`
/// - `memory_bytes`, read and written on the device, and `upload_bytes` and `download_bytes` from and to pinned RAM
/// - `host_adamw_weights` and `host_adamw8bit_weights`, for the whole machine
///
/// Ranks that share a card each report the whole card's rates.
Json measureRates(RankPool& pool);

/// Keeps what measureRates found for these devices in the cache folder, for all later plans.
void rememberRates(const std::vector<RankDevice>& devices, const Json& rates);
bool hasRememberedRates(const RankDevice& device);
/// Gives each measured GPU of this machine's report its `rates`, so that another machine can plan for it.
void addRememberedRates(Json& machineReport);

// With `otherMachine`, which is such a report, these two look there and not in the cache folder.
bool areAllMeasured(const std::vector<RankDevice>& devices, const Json& otherMachine);

/// With the rates that were measured, the link's too, in place of the guesses.
std::vector<RankDevice> withRememberedRates(std::vector<RankDevice> devices, const Json& otherMachine = {});

}  // namespace danlu
