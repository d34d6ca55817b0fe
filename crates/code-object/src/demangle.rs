//! The names of kernels, as in their source.

use std::fmt;

/// As [`demangle`], or else `name` as it is.
pub fn demangled(name: &str) -> String {
    demangle(name).unwrap_or_else(|| name.to_owned())
}

/// `None` unless `name` is a C++ name.
///
/// It gives up on a name that grows past 64 KiB: each back reference can double its length.
pub fn demangle(name: &str) -> Option<String> {
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            (self.0.len() <= 64 << 10).then_some(()).ok_or(fmt::Error)
        }
    }
    // Without the prefix, a plain name such as `f` would pass for a type.
    name.strip_prefix("_Z")?;
    let mut text = Bounded(String::new());
    let symbol = cpp_demangle::Symbol::new(name).ok()?;
    symbol
        .structured_demangle(&mut text, &Default::default())
        .ok()?;
    Some(text.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_cpp_names_are_demangled() {
        assert_eq!(
            super::demangle("_Z5saxpyifPf").unwrap(),
            "saxpy(int, float, float*)"
        );
        assert_eq!(super::demangle("f"), None);
        assert_eq!(super::demangle("_Zbroken"), None);
    }

    #[test]
    fn a_name_that_doubles_at_each_step_is_left_mangled() {
        let pairs = ('0'..='9').chain('A'..='Z').skip(1);
        let pairs: Vec<_> = pairs.map(|last| format!("S_IS{last}_S{last}_E")).collect();
        let name = |steps: usize| format!("_Z1f1pIiiES_IS0_S0_E{}", pairs[..steps].concat());
        assert!(
            super::demangle(&name(1))
                .unwrap()
                .starts_with("f(p<int, int>, p<p<")
        );
        assert_eq!(super::demangle(&name(pairs.len())), None);
    }
}
