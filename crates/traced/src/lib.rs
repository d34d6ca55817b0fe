//! `#[traced]`, for the runtime's entry points.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, Ident, ItemFn, Type, parse_macro_input, parse_quote};

/// More words than any call passes, in registers and on the stack.
const UNKNOWN_WORDS: usize = 12;

/// Exports this function through its slot in the dispatch tables (`src/trace/dispatch.rs`), and
/// reports each call to the tracer, if there is one, with its arguments in order. Calls from Rust go
/// straight to the body, so nobody hears of them. It also adds a test that the parameters have the
/// sizes that tracers expect.
///
/// `#[traced(unknown_arguments)]` is for a function that declares none of its parameters. They reach
/// a profiler's function all the same, unless they are floats.
#[proc_macro_attribute]
pub fn traced(option: TokenStream, item: TokenStream) -> TokenStream {
    let is_declared = parse_macro_input!(option as Option<Ident>).is_none();
    let mut function = parse_macro_input!(item as ItemFn);
    let (ident, output) = (&function.sig.ident, &function.sig.output);
    let name = ident.to_string();

    // This takes the place of `unsafe(no_mangle)`. build.rs puts the symbol in the function's slot.
    let body = format!("rosehip_body_{name}");
    function.attrs.retain(|it| !it.path().is_ident("unsafe"));
    function
        .attrs
        .push(parse_quote!(#[unsafe(export_name = #body)]));

    let types: Vec<Type> = if is_declared {
        function.sig.inputs.iter().filter_map(type_of).collect()
    } else {
        vec![parse_quote!(usize); UNKNOWN_WORDS]
    };
    let values: Vec<Ident> = (0..types.len())
        .map(|index| format_ident!("parameter_{index}"))
        .collect();
    let reported = if is_declared { &values[..] } else { &[] };

    let test = format_ident!("{name}_has_the_parameters_that_tracers_expect");
    let test = is_declared.then(|| {
        quote! {
            #[test]
            fn #test() {
                crate::abi::calls::assert_parameter_sizes(#name, &[#(size_of::<#types>()),*]);
            }
        }
    });

    quote! {
        #function

        const _: () = {
            use crate::trace::{Argument, Traced, dispatch};
            const ENTRY: crate::abi::dispatch::Entry = crate::abi::dispatch::entries::#ident;

            #[unsafe(naked)]
            #[unsafe(export_name = #name)]
            extern "C" fn export() {
                ::std::arch::naked_asm!(
                    ".cfi_startproc",
                    "test byte ptr [rip + {detours}], {mask}",
                    "jnz {detour}",
                    "jmp qword ptr [rip + {slots} + {offset}]",
                    ".cfi_endproc",
                    detours = sym dispatch::DETOURS,
                    mask = const dispatch::detours_of(ENTRY),
                    detour = sym detour,
                    slots = sym dispatch::SLOTS,
                    offset = const ENTRY.slot * size_of::<usize>(),
                )
            }

            #[cold]
            unsafe extern "C" fn detour(#(#values: #types),*) #output {
                type Target = unsafe extern "C" fn(#(#types),*) #output;
                let target = dispatch::target(ENTRY);
                let mut frame = ::std::mem::MaybeUninit::uninit();
                let _traced = Traced::enter(ENTRY, #name, &[#(Argument::new(&#reported)),*], &mut frame);
                // SAFETY: the slot holds the body, or a profiler's function of the same type.
                unsafe { ::std::mem::transmute::<*mut ::std::ffi::c_void, Target>(target)(#(#values),*) }
            }
        };

        #test
    }
    .into()
}

fn type_of(parameter: &FnArg) -> Option<Type> {
    match parameter {
        FnArg::Typed(parameter) => Some((*parameter.ty).clone()),
        FnArg::Receiver(_) => None,
    }
}
