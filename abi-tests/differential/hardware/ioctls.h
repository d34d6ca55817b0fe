// What the driver has been asked for memory. Only silicon shows what these flags do.
#pragma once

#include <cstddef>
#include <string>

// The flags of the allocation that has this address, or "none".
std::string driver_flags_at(const void* address);
// The ids of the GPUs that it is mapped for.
std::string driver_mappings_at(const void* address);
// The flags of the newest allocation of this size, for memory that has no address.
std::string driver_flags_of_size(size_t size);

// The attributes of shared virtual memory that were set for this address since they were last forgotten.
std::string shared_attributes_at(const void* address);
void forget_shared_attributes();
