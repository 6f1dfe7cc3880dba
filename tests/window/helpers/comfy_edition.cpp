#include "helpers/comfy_edition.h"

#include <QString>
#include <cstring>

#include "base/installation.h"
#include "base/json.h"

namespace danlu::test {
namespace {

std::string starterFile(const char* name) {
    return readFile(starterModelFolder() / name, 1 << 24);
}

/// A safetensors file with one more tensor, of these bytes.
std::string withTensor(const std::string& file, const char* name, const std::string& bytes) {
    std::uint64_t length = 0;
    std::memcpy(&length, file.data(), sizeof length);
    Json header = Json::parse(file.substr(sizeof length, length));
    const std::string data = file.substr(sizeof length + length);
    header[name] = {
        {"dtype", "U8"}, {"shape", {bytes.size()}}, {"data_offsets", {data.size(), data.size() + bytes.size()}}};
    std::string text = header.dump();
    text.append((8 - (text.size() % 8)) % 8, ' ');
    length = text.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + data + bytes;
}

LocalHub::State comfyFiles(const std::string& without) {
    const std::string highNoise = starterFile("transformer/diffusion_pytorch_model.safetensors");
    std::string lowNoise = highNoise;
    // The lowest bit of a weight, so that the experts are two files.
    lowNoise[lowNoise.size() - 4] ^= 1;
    const std::map<std::string, std::string> files{
        {"diffusion_models/wan2.2_t2v_high_noise_14B_fp16", highNoise},
        {"diffusion_models/wan2.2_t2v_low_noise_14B_fp16", lowNoise},
        {"diffusion_models/wan2.2_t2v_low_noise_14B_fp8_scaled", "another edition"},
        {"diffusion_models/wan2.2_i2v_low_noise_14B_fp16", "another model"},
        // ComfyUI's text encoder holds its tokenizer.
        {"text_encoders/umt5_xxl_fp16", withTensor(starterFile("text_encoder/model.safetensors"), "spiece_model",
                                                   starterFile("tokenizer/spiece.model"))},
        {"vae/wan2.2_vae", "another model's VAE"},
        {"vae/wan_2.1_vae", starterFile("vae/diffusion_pytorch_model.safetensors")}};
    LocalHub::State state;
    for (const auto& [name, bytes] : files) state.files["split_files/" + name + ".safetensors"] = bytes;
    state.files.erase("split_files/" + without);
    return state;
}

}  // namespace

ComfyEdition::ComfyEdition(const fs::path& hubCache, const std::string& without)
    : m_hub(comfyFiles(without)), m_redirector([this](const HttpMessage& request) {
          const QString renamed =
              QString::fromStdString(request.target).replace("Comfy-Org/Wan_2.2_ComfyUI_Repackaged", "owner/model");
          return httpResponse(307, "", "Location: " + m_hub.address() + renamed.toStdString() + "\r\n");
      }) {
    const fs::path files =
        hubCache / "models--Comfy-Org--Wan_2.2_ComfyUI_Repackaged/snapshots" / LocalHub::kRevision / "split_files";
    for (const auto& [from, to] :
         {std::pair("transformer", "diffusion_models"), {"text_encoder", "text_encoders"}, {"vae", "vae"}}) {
        makeFolder(files / to);
        fs::copy_file(starterModelFolder() / from / "config.json", files / to / "config.json",
                      fs::copy_options::skip_existing);
    }
}

std::set<std::string> ComfyEdition::takeFetched() {
    std::set<std::string> stems;
    for (const LocalHub::Request& request : m_hub.takeFileRequests()) stems.insert(fs::path(request.target).stem());
    return stems;
}

}  // namespace danlu::test
