// The runtime's own kernels. scripts/build-kernels compiles them ahead of time into built/.
// They use no header, no device library and no hidden argument.

#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, GROUP_SIZE)))
#define INLINE __attribute__((device, always_inline)) static

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long;
using Vector = u32 __attribute__((ext_vector_type(4)));
using UnalignedVector = Vector __attribute__((aligned(1)));

constexpr u32 GROUP_SIZE = 256;

// Calls `vector` for each aligned 16 bytes of the range and `byte` for the bytes at either end,
// each with an offset into the range. This is `thread` among `threads`, which are 16 at least.
template <typename ForVector, typename ForByte>
INLINE void cover(const u8* start, u64 len, u32 thread, u32 threads, ForVector vector, ForByte byte) {
  const u64 to_boundary = -reinterpret_cast<u64>(start) % sizeof(Vector);
  const u64 head = to_boundary < len ? to_boundary : len;
  const u64 tail = len - (len - head) % sizeof(Vector);
  for (u64 at = head + thread * sizeof(Vector); at < tail; at += threads * sizeof(Vector)) vector(at);
  if (thread < head) byte(thread);
  if (tail + thread < len) byte(tail + thread);
}

INLINE void copy_row(const u8* from, u8* to, u64 len, u32 thread, u32 threads) {
  cover(
      to, len, thread, threads,
      [=](u64 at) {
        *reinterpret_cast<Vector*>(to + at) = *reinterpret_cast<const UnalignedVector*>(from + at);
      },
      [=](u64 at) { to[at] = from[at]; });
}

// The four bytes of `pattern` repeat from `to` on, whatever its alignment.
INLINE void fill_row(u32 pattern, u8* to, u64 len, u32 thread, u32 threads) {
  const u32 aligned_word = __builtin_rotateleft32(pattern, reinterpret_cast<u64>(to) % 4 * 8);
  cover(
      to, len, thread, threads, [=](u64 at) { *reinterpret_cast<Vector*>(to + at) = aligned_word; },
      [=](u64 at) { to[at] = static_cast<u8>(pattern >> at % 4 * 8); });
}

INLINE u32 thread_in_row() {
  return __builtin_amdgcn_workgroup_id_x() * GROUP_SIZE + __builtin_amdgcn_workitem_id_x();
}

// `threads` is the size of the grid.
KERNEL void rosehip_copy(const u8* from, u8* to, u64 len, u32 threads) {
  copy_row(from, to, len, thread_in_row(), threads);
}

KERNEL void rosehip_fill(u64 pattern, u8* to, u64 len, u32 threads) {
  fill_row(static_cast<u32>(pattern), to, len, thread_in_row(), threads);
}

struct Pitches {
  u64 row, slice;
  __attribute__((device)) u64 offset(u64 y, u64 z) const { return y * row + z * slice; }
};

// What the kernels for several rows take behind the same four arguments. Their `len` and `threads`
// are those of one row, and the grid's other two axes go through rows and slices.
struct Rows {
  Pitches from, to;
  u64 height, depth;
  u64 group_height, grid_height, grid_depth;

  template <typename ForRow>
  __attribute__((device, always_inline)) void each(ForRow row) const {
    const u64 first = __builtin_amdgcn_workgroup_id_y() * group_height + __builtin_amdgcn_workitem_id_y();
    for (u64 z = __builtin_amdgcn_workgroup_id_z(); z < depth; z += grid_depth)
      for (u64 y = first; y < height; y += grid_height) row(y, z);
  }
};

KERNEL void rosehip_copy_rows(const u8* from, u8* to, u64 len, u32 threads, Rows rows) {
  rows.each([=](u64 y, u64 z) {
    copy_row(from + rows.from.offset(y, z), to + rows.to.offset(y, z), len, thread_in_row(), threads);
  });
}

KERNEL void rosehip_fill_rows(u64 pattern, u8* to, u64 len, u32 threads, Rows rows) {
  rows.each([=](u64 y, u64 z) {
    fill_row(static_cast<u32>(pattern), to + rows.to.offset(y, z), len, thread_in_row(), threads);
  });
}

// One store of `len` bytes, 4 or 8, that nobody can see half done.
KERNEL void rosehip_store(u64 value, u8* to, u64 len, u32) {
  if (__builtin_amdgcn_workitem_id_x() != 0) return;
  if (len == sizeof(u64))
    __atomic_store_n(reinterpret_cast<u64*>(to), value, __ATOMIC_RELAXED);
  else
    __atomic_store_n(reinterpret_cast<u32*>(to), static_cast<u32>(value), __ATOMIC_RELAXED);
}

#include "texels.h"
