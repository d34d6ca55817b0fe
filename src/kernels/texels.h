// The kernel that copies to, from and between arrays. Only the image unit knows how an array is
// tiled, so each texel goes through it, as an unsigned integer of the texel's size.

#if !defined(__gfx942__) && !defined(__gfx950__) && !defined(__gfx9_4_generic__) && \
    !defined(__gfx1250__) && !defined(__gfx1251__)

using Descriptor = u32 __attribute__((ext_vector_type(8)));

// Each takes a mask of channels, the coordinates, the descriptor, and two words of flags.
#define IMAGE_ACCESS(name, dimension, ...)                                                           \
  __attribute__((device)) Vector load_##name(u32, __VA_ARGS__, Descriptor, u32, u32) __asm(          \
      "llvm.amdgcn.image.load." dimension ".v4i32.i32.v8i32");                                       \
  __attribute__((device)) void store_##name(Vector, u32, __VA_ARGS__, Descriptor, u32, u32) __asm(   \
      "llvm.amdgcn.image.store." dimension ".v4i32.i32.v8i32")

IMAGE_ACCESS(line, "1d", u32);
IMAGE_ACCESS(plane, "2d", u32, u32);
IMAGE_ACCESS(volume, "3d", u32, u32, u32);
IMAGE_ACCESS(lines, "1darray", u32, u32);
IMAGE_ACCESS(planes, "2darray", u32, u32, u32);

// HSA's numbers. The last stands for plain memory here.
enum Geometry : u32 { LINE, PLANE, VOLUME, LINES, PLANES, BUFFER };

constexpr u32 ALL_CHANNELS = 0xf;

template <typename T> struct __attribute__((packed)) Unaligned {
  T value;
};

// One end of a copy: an image and a corner in it, or else an address and its pitches. The layers of
// one-dimensional images count as rows or as slices.
struct Texels {
  u32 words[8];
  u32 corner[3];
  Geometry geometry;
  u8* bytes;
  Pitches pitches;

  __attribute__((device, always_inline)) Descriptor image() const {
    return {words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7]};
  }

  template <typename T> __attribute__((device, always_inline)) Unaligned<T>& at(u32 x, u32 y, u32 z) const {
    return reinterpret_cast<Unaligned<T>*>(bytes + pitches.offset(y, z))[x];
  }

  __attribute__((device, always_inline)) Vector load(u32 size, u32 x, u32 y, u32 z) const {
    x += corner[0], y += corner[1], z += corner[2];
    switch (geometry) {
      case LINE: return load_line(ALL_CHANNELS, x, image(), 0, 0);
      case PLANE: return load_plane(ALL_CHANNELS, x, y, image(), 0, 0);
      case VOLUME: return load_volume(ALL_CHANNELS, x, y, z, image(), 0, 0);
      case LINES: return load_lines(ALL_CHANNELS, x, y + z, image(), 0, 0);
      case PLANES: return load_planes(ALL_CHANNELS, x, y, z, image(), 0, 0);
      case BUFFER: break;
    }
    switch (size) {
      case 1: return {at<u8>(x, y, z).value, 0, 0, 0};
      case 2: return {at<unsigned short>(x, y, z).value, 0, 0, 0};
      case 4: return {at<u32>(x, y, z).value, 0, 0, 0};
      case 8: return {u32(at<u64>(x, y, z).value), u32(at<u64>(x, y, z).value >> 32), 0, 0};
      default: return at<Vector>(x, y, z).value;
    }
  }

  __attribute__((device, always_inline)) void store(Vector texel, u32 size, u32 x, u32 y, u32 z) const {
    x += corner[0], y += corner[1], z += corner[2];
    switch (geometry) {
      case LINE: return store_line(texel, ALL_CHANNELS, x, image(), 0, 0);
      case PLANE: return store_plane(texel, ALL_CHANNELS, x, y, image(), 0, 0);
      case VOLUME: return store_volume(texel, ALL_CHANNELS, x, y, z, image(), 0, 0);
      case LINES: return store_lines(texel, ALL_CHANNELS, x, y + z, image(), 0, 0);
      case PLANES: return store_planes(texel, ALL_CHANNELS, x, y, z, image(), 0, 0);
      case BUFFER: break;
    }
    switch (size) {
      case 1: at<u8>(x, y, z).value = u8(texel.x); break;
      case 2: at<unsigned short>(x, y, z).value = static_cast<unsigned short>(texel.x); break;
      case 4: at<u32>(x, y, z).value = texel.x; break;
      case 8: at<u64>(x, y, z).value = u64(texel.y) << 32 | texel.x; break;
      default: at<Vector>(x, y, z).value = texel;
    }
  }
};

struct TexelCopy {
  Texels from, to;
  u32 size, width, height;
  u32 group_width, group_height, unused;
};

// A work-item for each texel. The grid's third axis has exactly the slices.
KERNEL void rosehip_copy_texels(TexelCopy copy) {
  const u32 x = __builtin_amdgcn_workgroup_id_x() * copy.group_width + __builtin_amdgcn_workitem_id_x();
  const u32 y = __builtin_amdgcn_workgroup_id_y() * copy.group_height + __builtin_amdgcn_workitem_id_y();
  const u32 z = __builtin_amdgcn_workgroup_id_z();
  if (x < copy.width && y < copy.height) copy.to.store(copy.from.load(copy.size, x, y, z), copy.size, x, y, z);
}

#endif
