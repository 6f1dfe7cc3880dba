#pragma once

#include "models/api/family.h"

namespace danlu::language {

/// Llama, Qwen2 and Qwen3 in Hugging Face's folders.
Family family();

}  // namespace danlu::language
