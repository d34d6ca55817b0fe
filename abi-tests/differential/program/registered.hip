// The code that areas/registration.cpp registers while the program runs.
__attribute__((device)) unsigned counts[8];
__attribute__((device)) __attribute__((managed)) unsigned shared_count = 7;

extern "C" __attribute__((global)) void count() { counts[0] += 1; }
extern "C" __attribute__((global)) void count_shared() { shared_count += 1; }
