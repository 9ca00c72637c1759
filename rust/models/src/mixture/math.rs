//! Hash functions and approximations that are bit-identical on every platform, as saved models require.

/// Mixes `value` into `hash`. Saved keys depend on this function, so it must never change.
pub fn combine_hash(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ (product >> 32)
}

/// Hashes `value` together with a `tag`, such as its input's index. Saved keys depend on this function, so it
/// must never change.
pub fn hash_pair(tag: usize, value: u32) -> u64 {
    let pair = (tag as u64) << 32 | u64::from(value);
    let product = u128::from(pair ^ 0x2D35_8DCC_AA6C_78A5) * 0x8BB8_4B93_962E_ACC9;
    (product >> 64) as u64 ^ product as u64
}

/// Returns a pseudo-random number from -1 to 1 that depends only on `seed` and `index`.
pub fn generate_noise(seed: u64, index: usize) -> f32 {
    let hash = combine_hash(combine_hash(combine_hash(0, seed), index as u64), 0);
    hash as i32 as f32 / -(i32::MIN as f32)
}

/// Approximates `e^x` for `x <= 0`, and never returns 0. `f32::exp` differs between platforms.
#[inline(always)]
pub fn approximate_exp(x: f32) -> f32 {
    let biased_exponent = x.max(-30.0) * std::f32::consts::LOG2_E + 127.0;
    let integer_part = biased_exponent as i32;
    let fraction = biased_exponent - integer_part as f32;
    let power_of_two = f32::from_bits((integer_part as u32) << 23);
    power_of_two * (1.0 + fraction * (0.6951 + fraction * (0.2262 + fraction * 0.0787)))
}

/// Approximates `log2(x)` for positive `x`. The result is exact at powers of two and linear between them.
#[inline(always)]
pub fn approximate_log2(x: f32) -> f32 {
    x.to_bits() as i32 as f32 / (1 << 23) as f32 - 127.0
}

/// Approximates `1 / sqrt(x)` for positive `x` to within 4%, which is sufficient for a step size.
#[inline(always)]
pub fn approximate_inverse_sqrt(x: f32) -> f32 {
    f32::from_bits(0x5F37_642F_u32.wrapping_sub(x.to_bits() >> 1))
}
