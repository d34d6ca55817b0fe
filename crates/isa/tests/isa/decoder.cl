// Ordinary code of many kinds, for the decoder to read. It is compiled, and never run.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define ARITHMETIC(T, EXTRA)                                                           \
  __attribute__((noinline)) T mix_##T(T a, T b, T c) { return a * b + c / (a - b); }   \
  kernel void arithmetic_##T(global T* data, local T* tile, constant T* table, int n) { \
    uint id = __builtin_amdgcn_workitem_id_x();                                        \
    T history[40];                                                                     \
    for (int i = 0; i < n; i++) history[i] = data[id + 3 * i] + table[i];              \
    tile[id] = history[n / 2];                                                         \
    __builtin_amdgcn_s_barrier();                                                      \
    T a = tile[id ^ 1], b = tile[id + 8], c = table[n];                                \
    T* anywhere = n & 1 ? (T*)tile : (T*)data;                                         \
    anywhere[id] = a < b ? mix_##T(a, b, c) : EXTRA;                                   \
  }

#define INTEGER(T) ARITHMETIC(T, (a % b ^ a << c) + (c >> b | ~table[1] * table[2]))
#define REAL(T) ARITHMETIC(T, -a * (T)0.3f + b * (T)4.0f)

INTEGER(char)
INTEGER(ushort)
INTEGER(short2)
INTEGER(int)
INTEGER(uint4)
INTEGER(long)
REAL(half)
REAL(half2)
REAL(float)
REAL(float2)
REAL(double)

kernel void cooperation(global int* words, global long* longs, local int* counter, global double* reals) {
  int value = words[__builtin_amdgcn_workitem_id_x()];
  value += __builtin_amdgcn_update_dpp(0, value, 0x111, 15, 15, true);
  value += __builtin_amdgcn_ds_bpermute(value, value) + __builtin_amdgcn_readlane(value, 5);
  value += __sync_fetch_and_add(counter, value) + __sync_val_compare_and_swap(longs, 1L, value);
  reals[value] = (float)reals[1] + (long)reals[2] + __builtin_popcount(value) + __builtin_clz(value);
}
