//! Helpers for cube maps and lighting, which compilers offer as built-in functions.

use super::float::legacy_product;
use super::vector::VectorOp;

pub fn find(name: &str) -> Option<VectorOp> {
    operations! { name;
        "v_cubeid_f32" => |x: f32, y: f32, z: f32| face(x, y, z).number,
        "v_cubesc_f32" => |x: f32, y: f32, z: f32| face(x, y, z).s,
        "v_cubetc_f32" => |x: f32, y: f32, z: f32| face(x, y, z).t,
        "v_cubema_f32" => |x: f32, y: f32, z: f32| 2.0 * face(x, y, z).major,
        "v_mullit_f32" => |a: f32, b: f32, c: f32| {
            if (b > f32::MIN) & (c > 0.0) { legacy_product(a, b) } else { f32::MIN }
        },
    }
}

/// Where a direction meets a cube.
struct Face {
    number: f32,
    s: f32,
    t: f32,
    /// The direction's longest component.
    major: f32,
}

#[inline(always)]
fn face(x: f32, y: f32, z: f32) -> Face {
    let mirrored = |value: f32, major: f32| if major < 0.0 { -value } else { value };
    let (first, s, t, major) = if (z.abs() >= x.abs()) & (z.abs() >= y.abs()) {
        (4.0, mirrored(x, z), -y, z)
    } else if y.abs() >= x.abs() {
        (2.0, x, mirrored(z, y), y)
    } else {
        (0.0, mirrored(-z, x), -y, x)
    };
    let number = if major < 0.0 { first + 1.0 } else { first };
    Face {
        number,
        s,
        t,
        major,
    }
}
