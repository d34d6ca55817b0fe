// Variables in device code: their addresses and sizes, and copies to and from them.
#include "episode.h"
#include "kernels.h"

namespace {

const void* draw_symbol(Episode& e) {
    static const int not_a_symbol = 0;
    prepare_variables(e);
    const void* symbol = e.or_null(e.one_of({kVariable, kConstant}), "symbol");
    symbol = e.or_bad(symbol, "symbol:unknown", &not_a_symbol);
    return e.or_bad(symbol, "symbol:kernel", kAddKernel);
}

struct SymbolCopy {
    const void* symbol;
    char* other;
    size_t size, offset;
    hipMemcpyKind kind;
};

// `with_host` is the kind of a copy whose other end is on the host, and `backwards` its opposite.
SymbolCopy draw_copy(Episode& e, hipMemcpyKind with_host, hipMemcpyKind backwards) {
    SymbolCopy copy;
    copy.symbol = draw_symbol(e);
    copy.offset = e.one_in(2) ? 0 : e.below(kVariableSize);
    copy.size = e.between(1, kVariableSize - copy.offset);
    bool on_host = e.one_in(2);
    copy.other = e.pointer("other", on_host ? kHost : kDevice, kVariableSize + 1);
    copy.kind = on_host ? with_host : hipMemcpyDeviceToDevice;
    std::string fault = e.one_fault(
        {"kind:backwards", "kind:host-to-host", "kind:unknown", "size:zero", "size:past-end", "offset:wraps"});
    copy.kind = fault == "kind:backwards"      ? backwards
                : fault == "kind:host-to-host" ? hipMemcpyHostToHost
                : fault == "kind:unknown"      ? hipMemcpyKind(77)
                                               : copy.kind;
    if (fault.empty() && e.one_in(8)) {
        e.tag("kind:default");
        copy.kind = hipMemcpyDefault;
    }
    copy.size = fault == "size:zero" ? 0 : fault == "size:past-end" ? kVariableSize - copy.offset + 1 : copy.size;
    copy.offset = fault == "offset:wraps" ? 0 - copy.size : copy.offset;
    return copy;
}

} // namespace

ACTION(symbol_address, 10) {
    void* address = nullptr;
    CALL(hipGetSymbolAddress, e.or_null(&address, "address"), draw_symbol(e)).out("address", address);
}

ACTION(symbol_size, 10) {
    size_t size = 0;
    CALL(hipGetSymbolSize, e.or_null(&size, "size"), draw_symbol(e)).out("size", size);
}

ACTION(copy_to_symbol, 20) {
    auto [symbol, from, size, offset, kind] = draw_copy(e, hipMemcpyHostToDevice, hipMemcpyDeviceToHost);
    CALL_OR_SPT(hipMemcpyToSymbol, symbol, from, size, offset, kind);
    observe_variables(e);
}

ACTION(copy_to_symbol_async, 20, kCapturable) {
    auto [symbol, from, size, offset, kind] = draw_copy(e, hipMemcpyHostToDevice, hipMemcpyDeviceToHost);
    CALL_OR_SPT(hipMemcpyToSymbolAsync, symbol, from, size, offset, kind, e.stream());
    observe_variables(e);
}

ACTION(copy_from_symbol, 20) {
    auto [symbol, to, size, offset, kind] = draw_copy(e, hipMemcpyDeviceToHost, hipMemcpyHostToDevice);
    CALL_OR_SPT(hipMemcpyFromSymbol, to, symbol, size, offset, kind).wrote(to);
}

ACTION(copy_from_symbol_async, 20, kCapturable) {
    auto [symbol, to, size, offset, kind] = draw_copy(e, hipMemcpyDeviceToHost, hipMemcpyHostToDevice);
    CALL_OR_SPT(hipMemcpyFromSymbolAsync, to, symbol, size, offset, kind, e.stream()).wrote(to);
}
