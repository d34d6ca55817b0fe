// The last error, and the names of errors.
#include "episode.h"

// A call that succeeds, or fails in one of two ways.
static void leave_an_outcome(Episode& e) {
    int count = 0;
    e.keep_last_error();
    switch (e.below(3)) {
    case 0: CALL(hipGetDeviceCount, &count); break;
    case 1: e.tag("count:null"), CALL(hipGetDeviceCount, static_cast<int*>(nullptr)); break;
    default: e.tag("device:absent"), CALL(hipSetDevice, 99);
    }
}

static void read_last_error(Episode& e) {
    switch (e.below(HIP_SINCE(6, 0) ? 3 : 2)) {
    case 0: CALL(hipGetLastError); break;
    case 1: CALL(hipPeekAtLastError); break;
    default: CALL_SYMBOL("hipExtGetLastError", hipError_t());
    }
}

ACTION(last_error, 20) {
    // hipExtGetLastError would else give the result of a call that only one library has seen.
    SETUP(hipSetDevice(0));
    for (int steps = e.between(1, 6); steps > 0; --steps) {
        if (e.one_in(2)) {
            leave_an_outcome(e);
        } else {
            e.keep_last_error();
            read_last_error(e);
        }
    }
    read_last_error(e);
}

// Most numbers in these ranges are codes.
static hipError_t draw_code(Episode& e) {
    const int first = e.one_of({0, 5, 12, 20, 98, 200, 209, 218, 300, 400, 500, 600, 700, 710, 718, 801, 900, 908, 999, 1052});
    return hipError_t(e.or_bad<int>(first + e.below(9), "code:unknown", e.one_of({-1, 0x7654})));
}

ACTION(error_name, 20) { CALL(hipGetErrorName, draw_code(e)); }

ACTION(error_text, 20) { CALL(hipGetErrorString, draw_code(e)); }

#if HIP_SINCE(5, 3)
ACTION(driver_error_texts, 20) {
    const char* text = "unchanged";
    if (e.one_in(2)) {
        CALL(hipDrvGetErrorName, draw_code(e), e.or_null(&text, "result"));
    } else {
        CALL(hipDrvGetErrorString, draw_code(e), e.or_null(&text, "result"));
    }
    e.observe("text", std::string(text ? text : "null"));
}
#endif
