// The runtime's own kernels. scripts/build-kernels compiles them ahead of time into built/.
// They use no header, no device library and no hidden argument.

#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, GROUP_SIZE)))

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long;
using Vector = u32 __attribute__((ext_vector_type(4)));
using UnalignedVector = Vector __attribute__((aligned(1)));

constexpr u32 GROUP_SIZE = 256;

// Calls `vector` for each aligned 16 bytes of the range and `byte` for the bytes at either end,
// each with an offset into the range. `threads` is the size of the grid, 16 at least.
template <typename ForVector, typename ForByte>
__attribute__((device, always_inline)) static void cover(const u8* start, u64 len, u32 threads,
                                                         ForVector vector, ForByte byte) {
  const u32 thread = __builtin_amdgcn_workgroup_id_x() * GROUP_SIZE + __builtin_amdgcn_workitem_id_x();
  const u64 to_boundary = -reinterpret_cast<u64>(start) % sizeof(Vector);
  const u64 head = to_boundary < len ? to_boundary : len;
  const u64 tail = len - (len - head) % sizeof(Vector);
  for (u64 at = head + thread * sizeof(Vector); at < tail; at += threads * sizeof(Vector)) vector(at);
  if (thread < head) byte(thread);
  if (tail + thread < len) byte(tail + thread);
}

KERNEL void rosehip_copy(const u8* from, u8* to, u64 len, u32 threads) {
  cover(
      to, len, threads,
      [=](u64 at) {
        *reinterpret_cast<Vector*>(to + at) = *reinterpret_cast<const UnalignedVector*>(from + at);
      },
      [=](u64 at) { to[at] = from[at]; });
}

// `pattern` is what each aligned word is to hold.
KERNEL void rosehip_fill(u64 pattern, u8* to, u64 len, u32 threads) {
  const u32 word = static_cast<u32>(pattern);
  cover(
      to, len, threads, [=](u64 at) { *reinterpret_cast<Vector*>(to + at) = word; },
      [=](u64 at) { to[at] = static_cast<u8>(word >> reinterpret_cast<u64>(to + at) % 4 * 8); });
}

// One store of `len` bytes, 4 or 8, that nobody can see half done.
KERNEL void rosehip_store(u64 value, u8* to, u64 len, u32) {
  if (__builtin_amdgcn_workitem_id_x() != 0) return;
  if (len == sizeof(u64))
    __atomic_store_n(reinterpret_cast<u64*>(to), value, __ATOMIC_RELAXED);
  else
    __atomic_store_n(reinterpret_cast<u32*>(to), static_cast<u32>(value), __ATOMIC_RELAXED);
}
