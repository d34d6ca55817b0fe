// The episode's memory.
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "parts.h"

namespace {

// So much of a buffer is filled and compared.
constexpr size_t kMostBytes = 1 << 20;

const char* kind_name(Memory kind) {
    const char* names[] = {"device", "pinned", "managed", "registered", "pageable", "other-device"};
    return names[__builtin_ctz(kind)];
}

void make_buffer(Episode& e, Memory kind) {
    void* base = nullptr;
    if (kind == kDevice) {
        SETUP(hipMalloc(&base, kBufferSize));
    } else if (kind == kPinned) {
        SETUP(hipHostMalloc(&base, kBufferSize, hipHostMallocDefault));
    } else if (kind == kManaged) {
        SETUP(hipMallocManaged(&base, kBufferSize, hipMemAttachGlobal));
    } else {
        // Never at an earlier buffer's address, where a library may still hold pages pinned.
        static char* next = static_cast<char*>(
            mmap(nullptr, size_t(1) << 36, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
        base = next += 4 * kBufferSize;
        // The pages on either side are there too, since AMD's library pins whole pages past a range's end.
        SETUP(mprotect(next - 4096, kBufferSize + 8192, PROT_READ | PROT_WRITE) ? hipErrorOutOfMemory : hipSuccess);
        if (kind == kRegistered) {
            SETUP(hipHostRegister(base, kBufferSize, hipHostRegisterDefault));
        }
    }
    e.adopt(base, kBufferSize, kind, [base, kind] {
        if (kind == kPinned) {
            (void)hipHostFree(base);
        } else if (kind == kRegistered) {
            (void)hipHostUnregister(base);
        } else if (kind != kPageable) {
            (void)hipFree(base);
        }
        if (kind & (kRegistered | kPageable)) {
            madvise(base, kBufferSize, MADV_DONTNEED);
        }
    });
}

} // namespace

// Where the CPU can reach the memory, that is quick and does not rely on the library.
void copy_anywhere(Episode& e, void* to, const void* from, size_t size) {
    iovec target{to, size}, source{const_cast<void*>(from), size};
    if (process_vm_readv(getpid(), &target, 1, &source, 1, 0) != ssize_t(size)) {
        SETUP(hipMemcpy(to, from, size, hipMemcpyDefault));
    }
}

void fill_seeded(Episode& e, void* to, size_t size) {
    std::vector<uint64_t> words(size / 8 + 1);
    uint64_t word = e.below(UINT64_MAX);
    for (uint64_t& each : words) {
        each = word = word * 6364136223846793005 + 1442695040888963407;
    }
    copy_anywhere(e, to, words.data(), size);
}

Buffer Episode::buffer(unsigned kinds, const std::string& name) {
    auto of_kinds = [&](unsigned wanted) {
        std::vector<Buffer> found;
        for (const Buffer& buffer : parts_->buffers) {
            if (buffer.kind & wanted && buffer.size >= kBufferSize) {
                found.push_back(buffer);
            }
        }
        return found;
    };
    std::vector<Memory> choices;
    for (Memory kind : {kDevice, kDevice, kDevice, kPinned, kManaged, kRegistered, kPageable, kOtherDevice}) {
        bool can_be_made = kind != kOtherDevice && !capturing();
        if (kind & kinds && (can_be_made || !of_kinds(kind).empty())) {
            choices.push_back(kind);
        }
    }
    if (choices.empty()) {
        skip();
    }
    Memory kind = choices[below(choices.size())];
    size_t count = of_kinds(kind).size();
    // A new one could take the address of a stale one that was drawn for the same call.
    if (!count || (count < 2 && kind != kOtherDevice && !parts_->has_fault && !capturing() && one_in(3))) {
        make_buffer(*this, kind);
        ++count;
    }
    if (!name.empty()) {
        tag(name + ':' + kind_name(kind));
    }
    return of_kinds(kind)[below(count)];
}

char* Episode::pointer(const std::string& name, unsigned kinds, size_t bytes, size_t alignment) {
    if (fault(name + ":null")) {
        return nullptr;
    }
    if (!capturing() && fault(name + ":stale")) {
        buffer(kDevice);
        void* freed = nullptr;
        require(hipMalloc(&freed, kBufferSize), "hipMalloc");
        // It may stay readable, and be taken for host memory.
        fill_seeded(*this, freed, kBufferSize);
        require(hipFree(freed), "hipFree");
        return static_cast<char*>(freed);
    }
    Buffer chosen = buffer(kinds, name);
    size_t room = std::min(chosen.size, kMostBytes);
    size_t offset = bytes >= room || one_in(3) ? 0 : below(room - std::max<size_t>(bytes, 1) + 1);
    return chosen.base + offset / alignment * alignment;
}

void Episode::adopt(void* base, size_t size, Memory kind, std::function<void()> release) {
    name(kind_name(kind), base, size);
    parts_->owned.push_back({nullptr, base, release});
    if (base && !capturing()) {
        parts_->buffers.push_back({static_cast<char*>(base), size, kind});
        fill_seeded(*this, base, std::min(size, kMostBytes));
    }
}

void Episode::forget(const void* base) {
    auto& buffers = parts_->buffers;
    buffers.erase(std::remove_if(buffers.begin(), buffers.end(), [&](Buffer one) { return one.base == base; }),
                  buffers.end());
    remove_handle(nullptr, const_cast<void*>(base));
}

const Outcome& Outcome::wrote(const void* address) const {
    if (!*this || episode_.capturing()) {
        return *this;
    }
    episode_.settle();
    for (const Buffer& buffer : episode_.parts().buffers) {
        if (uintptr_t(address) - uintptr_t(buffer.base) < buffer.size) {
            std::vector<char> bytes(std::min(buffer.size, kMostBytes));
            copy_anywhere(episode_, bytes.data(), buffer.base, bytes.size());
            episode_.observe_bytes("memory", bytes.data(), bytes.size());
            break;
        }
    }
    return *this;
}
