#include "models/discovery/config_reader.h"
#include "models/families/cosyvoice/flow/flow_parts.h"

namespace danlu::cosyvoice {
namespace {

constexpr std::int64_t kMostEstimatorLayers = 256;

UnetConfig parseUnet(const ConfigReader& reader, const FlowConfig& flow) {
    constexpr std::size_t kMostLevels = 6;
    reader.expect("_class", flow.causal ? "cosyvoice.flow.decoder.CausalConditionalDecoder"
                                        : "cosyvoice.flow.decoder.ConditionalDecoder");
    reader.expect("in_channels", kEstimatorInputs * flow.mel.bins);
    reader.expect("out_channels", flow.mel.bins);
    reader.expect("act_fn", "gelu");
    reader.expect("dropout", 0);
    UnetConfig unet{.widths = reader.sizes("channels", {256, 256}),
                    .middleStages = reader.size("num_mid_blocks", 2, kMostEstimatorLayers),
                    .blocksPerStage = reader.size("n_blocks", 1, kMostEstimatorLayers),
                    .heads = reader.size("num_heads", 4),
                    .headWidth = reader.size("attention_head_dim", 64)};
    reader.check("channels", unet.widths.size() <= kMostLevels);
    for (const std::int64_t width : unet.widths) reader.check("channels", flow.causal || width % kUnetGroups == 0);
    return unet;
}

FlowDitConfig parseDit(const ConfigReader& flow, const ConfigReader& reader, std::int64_t bins) {
    reader.expect("_class", "cosyvoice.flow.DiT.dit.DiT");
    for (const char* key : {"mel_dim", "mu_dim", "spk_dim"}) reader.expect(key, bins);
    reader.expect("long_skip_connection", false);
    const ConfigReader lookahead = flow.section("pre_lookahead_layer");
    lookahead.expect("in_channels", bins);
    lookahead.expect("pre_lookahead_len", kLookahead);
    const std::int64_t width = reader.size("dim", 1024);
    const FlowDitConfig dit{.lookaheadWidth = lookahead.size("channels", 1024),
                            .width = width,
                            .blocks = reader.size("depth", 8, kMostEstimatorLayers),
                            .heads = reader.size("heads", 8),
                            .headWidth = reader.size("dim_head", 64),
                            .feedForwardWidth = width * reader.size("ff_mult", 4, 64),
                            .dropout = reader.between("dropout", 0.1, 0, 0.99)};
    reader.check("dim", width % kPositionGroups == 0);
    reader.check("dim_head", dit.headWidth % 2 == 0);
    return dit;
}

}  // namespace

FlowConfig FlowConfig::parse(const Json& config, const MelConfig& mel) {
    const ConfigReader reader(config, "flow");
    const bool hasDit =
        config.is_object() && config.value("_class", Json()) == "cosyvoice.flow.flow.CausalMaskedDiffWithDiT";
    reader.check("encoder", hasDit || (config.is_object() && config.contains("encoder")));
    FlowConfig flow;
    flow.causal = hasDit || config.value("_class", Json()) == "cosyvoice.flow.flow.CausalMaskedDiffWithXvec";
    if (!flow.causal) reader.expect("_class", "cosyvoice.flow.flow.MaskedDiffWithXvec");
    flow.mel = mel;
    flow.vocabulary = reader.size("vocab_size", 4096);
    flow.tokenRate = reader.size("input_frame_rate", 50, mel.rate / mel.hop);
    flow.speakerWidth = reader.size("spk_embed_dim", 192);
    if (!hasDit) flow.encoder = EncoderConfig::parse(config["encoder"]);
    reader.check("output_size", reader.size("output_size", 80) == mel.bins);
    reader.check("input_size", reader.size("input_size", 512) == (hasDit ? mel.bins : flow.encoder.inputWidth));
    if (flow.causal) {
        reader.expect("token_mel_ratio", kFramesPerToken);
        reader.expect("pre_lookahead_len", kLookahead);
        reader.check("input_frame_rate", flow.tokenRate * kFramesPerToken * mel.hop == mel.rate);
        reader.check("input_size", flow.encoder.inputWidth == flow.encoder.width);
    } else {
        const ConfigReader regulator = reader.section("length_regulator");
        regulator.expect("channels", mel.bins);
        regulator.expect("groups", 1);
        flow.regulatorStages = std::ssize(regulator.sizes("sampling_ratios", {1, 1, 1, 1}));
    }

    const ConfigReader decoder = reader.section("decoder");
    const ConfigReader estimator = decoder.section("estimator");
    if (hasDit) {
        flow.dit = parseDit(reader, estimator, mel.bins);
    } else {
        flow.unet = parseUnet(estimator, flow);
    }
    flow.chunk = estimator.size("static_chunk_size", 50);
    const ConfigReader matching = decoder.section("cfm_params").section("content");
    matching.expect("solver", "euler");
    matching.expect("t_scheduler", "cosine");
    flow.leastNoise = matching.between("sigma_min", 1e-6, 0, 1);
    flow.conditionDropout = matching.between("training_cfg_rate", 0.2, 0, 1);
    flow.guidance = 1 + matching.between("inference_cfg_rate", 0.7, 0, 99);
    return flow;
}

FlowConfig FlowConfig::released(int version) {
    Json config = Json::parse(R"({
        "encoder": {"_class": "ConformerEncoder", "output_size": 512, "attention_heads": 8, "attention_dropout_rate": 0.1},
        "decoder": {"estimator": {"num_mid_blocks": 12, "n_blocks": 4, "num_heads": 8}}})");
    if (version == 2) {
        config.merge_patch(Json::parse(R"({
            "_class": "cosyvoice.flow.flow.CausalMaskedDiffWithXvec", "vocab_size": 6561, "input_frame_rate": 25,
            "encoder": {"static_chunk_size": 25}, "decoder": {"estimator": {"channels": [256]}}})"));
    }
    if (version == 3) {
        config = Json::parse(R"({
            "_class": "cosyvoice.flow.flow.CausalMaskedDiffWithDiT", "vocab_size": 6561, "input_frame_rate": 25,
            "input_size": 80, "decoder": {"estimator": {"depth": 22, "heads": 16, "ff_mult": 2}}})");
    }
    return parse(config, MelConfig::released(version));
}

std::int64_t FlowConfig::framesFor(std::int64_t tokens) const {
    if (causal) return kFramesPerToken * tokens;
    // In the makers' order, which decides how whole numbers round.
    const double seconds = static_cast<double>(tokens) / static_cast<double>(tokenRate);
    return static_cast<std::int64_t>(seconds * mel.rate / static_cast<double>(mel.hop));
}

}  // namespace danlu::cosyvoice
