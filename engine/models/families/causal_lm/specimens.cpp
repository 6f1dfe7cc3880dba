#include "models/families/causal_lm/specimens.h"

#include "models/specimens/text_specimen.h"
#include "models/text/llama_causal_lm.h"

namespace danlu::language {

Specimens specimens(const SpecimenScale& scale) {
    Specimens all;
    // SmolLM2 and the smallest Qwen2.5 have heads of 64, and the larger models of 128. Qwen3's are wider
    // together than the model.
    for (const auto& [architecture, headWidth] :
         {std::pair(kLlama, 64), std::pair(kQwen2, 128), std::pair(kQwen3, 128)}) {
        const Json sizes{{"vocab_size", 1001},
                         {"hidden_size", (architecture.hasQkNorm ? 2 : 4) * headWidth},
                         {"num_hidden_layers", 2},
                         {"num_attention_heads", 4},
                         {"num_key_value_heads", 2},
                         {"intermediate_size", 512},
                         {"tie_word_embeddings", headWidth == 64}};
        const LlamaConfig config = LlamaConfig::parse(sizes, architecture);
        all.trained.emplace_back(architecture.modelType, [config, tokens = specimenTokens(scale)] {
            return textSpecimen(llamaCausalLm(config), tokens);
        });
    }
    return all;
}

}  // namespace danlu::language
