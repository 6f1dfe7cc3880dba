#pragma once

namespace danlu {

/// What one rank gets done in a second: guessed from its card's name, or measured on the card.
struct Rates {
    /// Floating-point operations.
    struct Arithmetic {
        double products = 0;
        /// Forward and backward together.
        double attention = 0;
    };

    /// All 0 until they have been measured, and on a device that lacks such products.
    struct EightBit {
        double products = 0;
        /// Elements of a layer's input that are quantised, and of its output that are rescaled.
        double activations = 0;
        /// Elements of a matrix that are transposed for backward.
        double weights = 0;
    };

    /// In bf16, or on cards without it in fp16.
    Arithmetic half;
    Arithmetic fp32;
    /// Bytes read and written in the device's own memory.
    double memory = 0;
    /// Bytes from and to pinned RAM, while the other ranks do the same.
    double upload = 0;
    double download = 0;
    /// Bytes received from other ranks.
    double link = 0;
    /// Weights that AdamW updates in RAM, while the other ranks do the same.
    double hostUpdates = 0;
    double hostUpdates8Bit = 0;
    EightBit int8;
    EightBit fp8;
};

}  // namespace danlu
