#include "models/families/hunyuan/names.h"

namespace danlu::hunyuan {

const Renaming& diffusersTransformerNames() {
    static const Renaming kNames = Renaming("diffusers")
                                       .replace("^img_in", "x_embedder")
                                       .replace("^time_in", "time_text_embed.timestep_embedder")
                                       .replace("^guidance_in", "time_text_embed.guidance_embedder")
                                       .replace("^vector_in.in_layer", "time_text_embed.text_embedder.linear_1")
                                       .replace("^vector_in.out_layer", "time_text_embed.text_embedder.linear_2")
                                       .replace("mlp.0", "linear_1")
                                       .replace("mlp.2", "linear_2")
                                       .swapHalves("^final_layer.adaLN_modulation")
                                       .replace("^final_layer.adaLN_modulation.1", "norm_out.linear")
                                       .replace("^final_layer.linear", "proj_out")

                                       .replace("^txt_in", "context_embedder")
                                       .replace("input_embedder", "proj_in")
                                       .replace("t_embedder", "time_text_embed.timestep_embedder")
                                       .replace("c_embedder", "time_text_embed.text_embedder")
                                       .replace("individual_token_refiner.blocks", "token_refiner.refiner_blocks")
                                       .replace("adaLN_modulation.1", "norm_out.linear")
                                       .join("self_attn_qkv", {"attn.to_q", "attn.to_k", "attn.to_v"})
                                       .replace("self_attn_proj", "attn.to_out.0")
                                       .replace("mlp", "ff")

                                       .replace("^double_blocks", "transformer_blocks")
                                       .replace("img_mod", "norm1")
                                       .join("img_attn_qkv", {"attn.to_q", "attn.to_k", "attn.to_v"})
                                       .replace("img_attn_q_norm", "attn.norm_q")
                                       .replace("img_attn_k_norm", "attn.norm_k")
                                       .replace("img_attn_proj", "attn.to_out.0")
                                       .replace("img_mlp", "ff")
                                       .replace("txt_mod", "norm1_context")
                                       .join("txt_attn_qkv", {"attn.add_q_proj", "attn.add_k_proj", "attn.add_v_proj"})
                                       .replace("txt_attn_q_norm", "attn.norm_added_q")
                                       .replace("txt_attn_k_norm", "attn.norm_added_k")
                                       .replace("txt_attn_proj", "attn.to_add_out")
                                       .replace("txt_mlp", "ff_context")
                                       .replace("fc1", "net.0.proj")
                                       .replace("fc2", "net.2")

                                       .replace("^single_blocks", "single_transformer_blocks")
                                       .replace("modulation", "norm")
                                       .join("linear1", {"attn.to_q", "attn.to_k", "attn.to_v", "proj_mlp"})
                                       .replace("q_norm", "attn.norm_q")
                                       .replace("k_norm", "attn.norm_k")
                                       .replace("linear2", "proj_out");
    return kNames;
}

const Renaming& comfyTransformerNames() {
    static const Renaming kNames = [] {
        Renaming names("comfyui");
        names.replace("mlp.0", "in_layer")
            .replace("mlp.2", "out_layer")
            .replace("linear_1", "in_layer")
            .replace("linear_2", "out_layer")
            .replace("fc1", "0")
            .replace("fc2", "2")
            .replace("q_norm.weight", "norm.query_norm.scale")
            .replace("k_norm.weight", "norm.key_norm.scale");
        for (const std::string layer : {"img_mod", "txt_mod", "modulation"})
            names.replace(layer + ".linear", layer + ".lin");
        for (const std::string attention : {"img_attn", "txt_attn", "self_attn"}) {
            names.replace(attention + "_qkv", attention + ".qkv")
                .replace(attention + "_proj", attention + ".proj")
                .replace(attention + "_q_norm.weight", attention + ".norm.query_norm.scale")
                .replace(attention + "_k_norm.weight", attention + ".norm.key_norm.scale");
        }
        return names;
    }();
    return kNames;
}

}  // namespace danlu::hunyuan
