//! Runs every parser on arbitrary bytes, and checks that what they accept is consistent. The fuzz
//! targets are these two functions.

use rosehip_code_object::{
    HostFile, Metadata, Result, TargetId, check_loadable, for_each_part, image_at, retarget,
    select, targets,
};

/// The value, or nothing for an error, which has to be one line of plain text.
fn sound<T>(result: Result<T>) -> Option<T> {
    let plain = |error: &_| assert!(!format!("{error}").contains(char::is_control), "{error}");
    result.inspect_err(plain).ok()
}

fn code_object(code: &[u8]) {
    sound(check_loadable(code));
    let Some(metadata) = sound(Metadata::parse(code)) else {
        return;
    };
    for kernel in metadata.kernels() {
        assert_eq!(metadata.kernel(&kernel.name), Some(kernel));
        let mut ends = kernel.args.iter().map(|arg| arg.offset + arg.size);
        assert!(ends.all(|end| end <= kernel.kernarg_size));
    }
}

fn parts(image: &[u8]) {
    sound(for_each_part(image, |part| {
        if let Some(code) = part.code_object {
            assert_eq!(code.len() as u64, part.len);
            code_object(code);
        }
        Ok(())
    }));
}

/// As the runtime reads a bundle or a code object.
pub fn image(bytes: &[u8]) {
    if let Some(image) = sound(image_at(|n| &bytes[..n.min(bytes.len())])) {
        // Indexing panics on a request that is too long.
        assert_eq!(image_at(|n| &image[..n]), Ok(image));
    }
    parts(bytes);
    let carried = sound(targets(bytes));
    let device: TargetId = "gfx90a:sramecc+:xnack-".parse().unwrap();
    if let Some(code) = sound(select(bytes, &device)) {
        assert!(carried.iter().flatten().any(|code| code.runs_on(&device)));
        code_object(&code);
    }
    let device: TargetId = "gfx1031".parse().unwrap();
    if let Some(twin) = device.substitute_among(&carried.unwrap_or_default())
        && let Some(mut code) = sound(select(bytes, &twin))
        && sound(retarget(code.to_mut(), &device)).is_some()
    {
        assert_eq!(targets(&code).unwrap()[0].processor(), "gfx1031");
    }
}

/// As `rosehip inspect` and `rosehip doctor` read a program or library.
pub fn host_file(bytes: &[u8]) {
    let Some(file) = sound(HostFile::parse(bytes)) else {
        return;
    };
    sound(file.linkage());
    sound(file.imports());
    for image in sound(file.images()).unwrap_or_default() {
        assert_eq!(image_at(|n| &image[..n]), Ok(image));
        sound(targets(image));
        parts(image);
    }
}
