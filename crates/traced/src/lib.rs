//! `#[traced]`, for the runtime's entry points.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, Ident, ItemFn, Pat, parse_macro_input, parse_quote};

/// Reports each call of this function to the tracer, if there is one, under the function's name and
/// with its arguments in order. It also adds a test that the parameters have the sizes that tracers
/// expect.
#[proc_macro_attribute]
pub fn traced(_: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = parse_macro_input!(item as ItemFn);
    let (mut values, mut types) = (Vec::new(), Vec::new());
    for (index, parameter) in function.sig.inputs.iter_mut().enumerate() {
        if let FnArg::Typed(parameter) = parameter {
            values.push(bind(&mut parameter.pat, index));
            types.push(parameter.ty.clone());
        }
    }
    let name = function.sig.ident.to_string();
    let guard = parse_quote! {
        let _traced = if crate::trace::is_active() {
            crate::trace::Traced::enter(
                #name,
                &[#(crate::trace::Argument::new(&crate::trace::Argument::copy(&#values))),*],
            )
        } else {
            None
        };
    };
    function.block.stmts.insert(0, guard);

    let test = format_ident!("{name}_has_the_parameters_that_tracers_expect");
    quote! {
        #function

        #[test]
        fn #test() {
            crate::abi::calls::assert_parameter_sizes(#name, &[#(size_of::<#types>()),*]);
        }
    }
    .into()
}

/// The name of a parameter, which gets one if it is `_`.
fn bind(pattern: &mut Pat, index: usize) -> Ident {
    if let Pat::Ident(named) = pattern {
        return named.ident.clone();
    }
    let name = format_ident!("parameter_{index}");
    *pattern = parse_quote!(#name);
    name
}
