#pragma once

#include <cstddef>

// How often this thread has called malloc or one of its relatives, from any library.
size_t heap_allocations_of_this_thread();
