// Whisper's greedy tokens and their time, for tests/reference/check_whisper.py.
//
//     bench-whisper MODEL INPUTS.safetensors THREADS BATCH [DEVICE]
//
// The inputs are "samples.N" at 16 kHz, with the reference's "mel.N". It prints one JSON object.

#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

#include <chrono>
#include <iostream>

#include "drafting/whisper/decoding.h"
#include "parallel/sharding/block_arena.h"
#include "weights/safetensors.h"

namespace danlu::whisper {
namespace {

std::vector<Tokens> transcribeAll(const Network& network, std::span<const Tensor> recordings,
                                  const std::string& language, std::size_t batch) {
    std::vector<Tokens> all;
    for (std::size_t first = 0; first < recordings.size(); first += batch) {
        std::vector<Tensor> mels;
        for (const Tensor& samples : recordings.subspan(first, std::min(batch, recordings.size() - first)))
            mels.push_back(windowMel(samples, network.checkpoint().config.melBins));
        const DecodingOptions options{network.checkpoint().vocabulary.prefix(language)};
        for (const DecodedText& text : decodeText(network, network.encode(at::stack(mels)), options, [] {}))
            all.push_back(text.tokens);
    }
    return all;
}

Json measure(const std::vector<std::string>& arguments) {
    const at::NoGradGuard unrecorded;
    // As on a rank's thread.
    keepFreedMemory();
    at::set_num_threads(std::stoi(arguments.at(2)));
    const at::Device device(arguments.size() > 4 ? arguments[4] : "cpu");
    const Checkpoint checkpoint(arguments.at(0));
    const Network network(checkpoint, {device, device.is_cpu() ? at::kFloat : at::kHalf});
    const auto inputs = loadSafetensors(arguments.at(1));

    Json answer{{"mel_error", 0.0}};
    std::map<std::string, std::vector<Tensor>> byLanguage;
    for (std::size_t index = 0; index < inputs.size() / 2; ++index) {
        const Tensor& samples = inputs.at("samples." + std::to_string(index));
        const Tensor mel = windowMel(samples, checkpoint.config.melBins);
        const auto error = (mel - inputs.at("mel." + std::to_string(index))).abs().max().item<double>();
        answer["mel_error"] = std::max(answer["mel_error"].get<double>(), error);
        const std::string language = firstImpressions(network, network.encode(mel.unsqueeze(0)))[0].likeliestLanguage();
        answer["languages"].push_back(language);
        byLanguage[language].push_back(samples);
    }
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t cpuStart = std::clock();
    for (const auto& [language, recordings] : byLanguage)
        answer["tokens"][language] = transcribeAll(network, recordings, language, std::stoul(arguments.at(3)));
    answer["seconds"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    answer["cpu_seconds"] = static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC;
    return answer;
}

}  // namespace
}  // namespace danlu::whisper

int main(int argc, char** argv) {
    std::cout << danlu::whisper::measure({argv + 1, argv + argc}) << '\n';
}
