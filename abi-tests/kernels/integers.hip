// Integer arithmetic of every width, on the vector and the scalar unit.
#include <algorithm>

#include "elementwise.h"

BODY(IntegerArithmetic) {
    using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    const Wrapping x = a, y = b, z = c;
    const unsigned shift = y % (8 * sizeof(T));
    EXACT(T(x + y));
    EXACT(T(x - y));
    EXACT(T(x * y));
    EXACT(T(x * y + z));
    EXACT(T(x + y + z));
    EXACT(T(-x));
    EXACT(T(x << shift));
    EXACT(T(a >> shift));
    EXACT(T((x << 3) + y));
    EXACT(T((a & b) | (~a & c)));
    EXACT(T(a ^ ~b));
    EXACT(T(a | b | c));
    EXACT(T(std::min(a, b)));
    EXACT(T(std::max(std::max(a, b), c)));
    EXACT(T(std::min(std::max(a, T(5)), T(100))));
    EXACT(T(a > b ? x - y : y - x));
    EXACT((a < b) + 2 * (a <= c) + 4 * (b == c) + 8 * (a != c) + 16 * (b >= c));
    EXACT(int64_t(a));
}

template <class Body, class Signed> void check_both_signs() {
    check_lanes_and_blocks<Body>(edge_operands<Signed>());
    check_lanes_and_blocks<Body>(edge_operands<std::make_unsigned_t<Signed>>());
}

CASE(arithmetic_8) { check_both_signs<IntegerArithmetic, int8_t>(); }
CASE(arithmetic_16) { check_both_signs<IntegerArithmetic, int16_t>(); }
CASE(arithmetic_32, sample) { check_both_signs<IntegerArithmetic, int32_t>(); }
CASE(arithmetic_64) { check_both_signs<IntegerArithmetic, int64_t>(); }

BODY(Division) {
    const bool overflows = std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == T(-1);
    const T divisor = b == 0 || overflows ? 3 : b;
    EXACT(T(a / divisor));
    EXACT(T(a % divisor));
    EXACT(T(a / 7));
    EXACT(T(a % 10));
    EXACT(T(c / 16));
}

CASE(division_narrow) {
    check_both_signs<Division, int8_t>();
    check_both_signs<Division, int16_t>();
}
CASE(division_32) { check_both_signs<Division, int32_t>(); }
CASE(division_64, sample) { check_both_signs<Division, int64_t>(); }

BODY(Overflow) {
    T result = 0;
    EXACT(__builtin_add_overflow(a, b, &result));
    EXACT(result);
    EXACT(__builtin_sub_overflow(a, c, &result));
    EXACT(result);
    EXACT(__builtin_mul_overflow(b, c, &result));
    EXACT(result);
    EXACT(T(__builtin_elementwise_add_sat(a, b)));
    EXACT(T(__builtin_elementwise_sub_sat(a, b)));
}

CASE(overflow_and_saturation) {
    check_both_signs<Overflow, int32_t>();
    check_both_signs<Overflow, int64_t>();
}

BODY(WideProducts) {
    const unsigned __int128 wide = (unsigned __int128)a * b + ((unsigned __int128)c << 37);
    EXACT(uint64_t(wide));
    EXACT(uint64_t(wide >> 64));
    EXACT(uint64_t(wide >> (c % 128)));
    EXACT(int64_t((__int128)int64_t(a) * int64_t(b) >> 64));
    EXACT(uint64_t(uint32_t(a)) * uint32_t(b) + c);
    EXACT(int64_t(int32_t(a)) * int32_t(b));
    EXACT(uint32_t(a & 0xffffff) * uint32_t(b & 0xffffff) + uint32_t(c));
    EXACT(uint32_t(int64_t(int32_t(a << 8) >> 8) * (int32_t(b << 8) >> 8)));
    EXACT((a & 0xffffff) * (b & 0xffffff));
}

CASE(wide_products) { check_lanes_and_blocks<WideProducts>(edge_operands<uint64_t>()); }

BODY(BitTricks) {
    const uint32_t x = a, y = b >> 7;
    EXACT(__builtin_popcount(x));
    EXACT(__builtin_popcountll(a));
    EXACT(x ? __builtin_clz(x) : 32);
    EXACT(a ? __builtin_clzll(a) : 64);
    EXACT(x ? __builtin_ctz(x) : 32);
    EXACT(a ? __builtin_ctzll(a) : 64);
    EXACT(__builtin_bitreverse32(x));
    EXACT(__builtin_bitreverse64(a));
    EXACT(__builtin_bswap32(x));
#if defined(__GFX11__) && !defined(__OPTIMIZE__) // clang 21 and 22 copy only half of each word for bswap64
    EXACT(uint64_t(__builtin_bswap32(a)) << 32 | __builtin_bswap32(a >> 32));
#else
    EXACT(__builtin_bswap64(a));
#endif
    EXACT(__builtin_rotateleft32(x, y));
    EXACT(__builtin_rotateright64(a, b));
    EXACT((x >> 5) & 0x7ff);
    EXACT(int32_t(x << 9) >> 20);
    EXACT((x >> (y % 32)) & ((1u << (c % 32)) - 1));
    EXACT(((1u << (y % 32)) - 1) << (c % 32));
    EXACT((x & 0xff00ff00) | (y & 0x00ff00ff));
    EXACT((x << 16) | (y & 0xffff));
    EXACT(a & ~(1ull << (c % 64)));
}

CASE(bit_tricks) { check_lanes_and_blocks<BitTricks>(edge_operands<uint64_t>()); }

BODY(PackedIntegers) {
    using Words = uint16_t __attribute__((ext_vector_type(2)));
    using SignedWords = int16_t __attribute__((ext_vector_type(2)));
    using Bytes = uint8_t __attribute__((ext_vector_type(4)));
    const Words x = from_bits<Words>(a), y = from_bits<Words>(b), z = from_bits<Words>(c);
    const SignedWords s = from_bits<SignedWords>(a), t = from_bits<SignedWords>(b);
    const Bytes p = from_bits<Bytes>(a), q = from_bits<Bytes>(b);
    EXACT(to_bits<Words>(x + y));
    EXACT(to_bits<Words>(x - y.yx));
    EXACT(to_bits<Words>(x * y + z));
    EXACT(to_bits<Words>(x << (y & 15)));
    EXACT(to_bits<Words>(x >> (y & 15)));
    EXACT(to_bits<SignedWords>(s >> (t & 15)));
    EXACT(to_bits<SignedWords>(__builtin_elementwise_max(s, t)));
    EXACT(to_bits<Words>(__builtin_elementwise_min(x, y)));
    EXACT(to_bits<Words>(__builtin_elementwise_add_sat(x, y)));
    EXACT(to_bits<Bytes>(p + q.wzyx));
    EXACT(to_bits<Bytes>(p * q));
    EXACT(p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w + c);
    EXACT(int8_t(p.y) * int8_t(q.w) + s.y);
}

CASE(packed) { check_lanes<PackedIntegers>(edge_operands<uint32_t>()); }

BODY(Checksums) {
    uint32_t crc = ~0u;
    uint64_t fnv = 0xcbf29ce484222325;
    for (unsigned byte = 0; byte <= b % 8; ++byte) {
        const uint8_t next = a >> (8 * byte);
        fnv = (fnv ^ next) * 0x100000001b3;
        crc ^= next;
        for (int bit = 0; bit < 8; ++bit) {
            crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
        }
    }
    EXACT(~crc);
    EXACT(fnv);
}

CASE(checksums) { check_lanes_and_blocks<Checksums>(edge_operands<uint64_t>()); }
