//! Tests that calls go down only.

use std::fs;
use std::path::{Path, PathBuf};

/// From the top down. All other modules lie beneath them.
const LAYERS: [&str; 3] = ["api", "runtime", "queue"];

/// The Rust files in `folder`, at any depth.
pub fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = paths.flat_map(|path| match path.is_dir() {
        true => sources_in(&path),
        false => vec![path],
    });
    files
        .filter(|path| path.extension() == Some("rs".as_ref()))
        .collect()
}

/// The layers that the code in `text` names by a path from the root.
fn layers_named_in(text: &str) -> Vec<&'static str> {
    let code: String = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    let mut words = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let (paths, count) = match rest.starts_with('{') {
            true => (rest.split(';').next().unwrap(), usize::MAX),
            false => (rest, 1),
        };
        words.extend(
            paths
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .take(count),
        );
    }
    LAYERS
        .into_iter()
        .filter(|layer| words.contains(layer))
        .collect()
}

#[test]
fn paths_are_found_alone_and_in_lists_but_not_in_comments() {
    let text = "// crate::api\nuse crate::{\nabi, queue::Mark};\ncrate::runtime::f(api);";
    assert_eq!(layers_named_in(text), ["runtime", "queue"]);
}

#[test]
fn no_module_names_a_layer_above_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in sources_in(&root)
        .iter()
        .filter(|path| !path.ends_with(file!()))
    {
        let above: Vec<_> = LAYERS
            .into_iter()
            .take_while(|layer| !path.starts_with(root.join(layer)))
            .collect();
        for layer in layers_named_in(&fs::read_to_string(path).unwrap()) {
            assert!(!above.contains(&layer), "{path:?} uses {layer}");
        }
    }
}
