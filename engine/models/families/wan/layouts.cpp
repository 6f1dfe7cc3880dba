#include "models/families/wan/layouts.h"

namespace danlu::wan {
namespace {

using Pairs = std::initializer_list<std::pair<const char*, const char*>>;

Renaming original(Pairs pairs) {
    Renaming renaming("original");
    for (const auto& [pattern, stored] : pairs) renaming.replace(pattern, stored);
    return renaming;
}

}  // namespace

Renaming originalTransformer() {
    return original({{"^condition_embedder.time_embedder.linear_1", "time_embedding.0"},
                     {"^condition_embedder.time_embedder.linear_2", "time_embedding.2"},
                     {"^condition_embedder.time_proj", "time_projection.1"},
                     {"^condition_embedder.text_embedder.linear_1", "text_embedding.0"},
                     {"^condition_embedder.text_embedder.linear_2", "text_embedding.2"},
                     {"^condition_embedder.image_embedder.norm1", "img_emb.proj.0"},
                     {"^condition_embedder.image_embedder.ff.net.0.proj", "img_emb.proj.1"},
                     {"^condition_embedder.image_embedder.ff.net.2", "img_emb.proj.3"},
                     {"^condition_embedder.image_embedder.norm2", "img_emb.proj.4"},
                     {"^condition_embedder.image_embedder.pos_embed", "img_emb.emb_pos"},
                     {"^scale_shift_table", "head.modulation"},
                     {"^proj_out", "head.head"},
                     {"scale_shift_table", "modulation"},
                     {"attn1", "self_attn"},
                     {"attn2", "cross_attn"},
                     {"to_q", "q"},
                     {"to_k", "k"},
                     {"to_v", "v"},
                     {"to_out.0", "o"},
                     {"add_k_proj", "k_img"},
                     {"add_v_proj", "v_img"},
                     {"norm_added_k", "norm_k_img"},
                     {"norm2", "norm3"},
                     {"ffn.net.0.proj", "ffn.0"},
                     {"ffn.net.2", "ffn.2"}});
}

Renaming originalTextEncoder() {
    return original({{"^shared", "token_embedding"},
                     {"^encoder.final_layer_norm", "norm"},
                     {"^encoder.block", "blocks"},
                     {"layer.0.layer_norm", "norm1"},
                     {"layer.0.SelfAttention.relative_attention_bias", "pos_embedding.embedding"},
                     {"layer.0.SelfAttention", "attn"},
                     {"layer.1.layer_norm", "norm2"},
                     {"layer.1.DenseReluDense.wi_0", "ffn.gate.0"},
                     {"layer.1.DenseReluDense.wi_1", "ffn.fc1"},
                     {"layer.1.DenseReluDense.wo", "ffn.fc2"}});
}

Renaming originalImageEncoder() {
    return original({{"embeddings.class_embedding", "cls_embedding"},
                     {"embeddings.patch_embedding", "patch_embedding"},
                     {"embeddings.position_embedding.weight", "pos_embedding"},
                     {"pre_layrnorm", "pre_norm"},
                     {"post_layernorm", "post_norm"},
                     {"encoder.layers", "transformer"},
                     {"layer_norm1", "norm1"},
                     {"layer_norm2", "norm2"},
                     {"self_attn.out_proj", "attn.proj"},
                     {"mlp.fc1", "mlp.0"},
                     {"mlp.fc2", "mlp.2"},
                     {"^vision_model", "visual"}})
        .split({"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}, "attn.to_qkv");
}

}  // namespace danlu::wan
