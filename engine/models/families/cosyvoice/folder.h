#pragma once

#include "models/api/model_files.h"
#include "models/api/voice_model.h"
#include "models/families/cosyvoice/model_config.h"

// A model's folder, as the makers' code reads it.

namespace danlu::cosyvoice {

/// Of an encoded transcript, and of a registered voice's reference, whose transcript is stored only as tokens.
inline constexpr const char* kTextTokens = "text_tokens";

/// Those in the folder's spk2info.pt, if it has one. Throws InputError.
std::map<std::string, Voice> readVoices(const ModelFiles& files, const ModelConfig& config);

/// Adds `voices` to those that the model's own folder registers, which lose their recordings. Transcripts must be
/// under kTextTokens.
void writeVoices(const fs::path& folder, const ModelFiles& files, const ModelConfig& config,
                 const std::map<std::string, Voice>& voices);

/// All but spk2info.pt. The component `trained` takes its values from `weights`.
void writeNetworks(const fs::path& folder, const ModelFiles& files, const ModelConfig& config,
                   const std::string& trained, const std::function<Tensor(const std::string&)>& weights);

}  // namespace danlu::cosyvoice
