// Damaged code objects and bundles give an error, or load, but never bring the process down.
#include <elf.h>
#include <sys/mman.h>

#include "common.h"

namespace damaged_code {

// An image that ends where readable memory does, so that reading past it is a crash.
class Fenced {
  public:
    explicit Fenced(const std::string& image) : room_((image.size() + 4095) / 4096 * 4096) {
        base_ = static_cast<char*>(mmap(nullptr, room_ + kBeyond, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        CHECK(base_ != MAP_FAILED && mprotect(base_ + room_, 4096, PROT_NONE) == 0);
        start_ = base_ + room_ - image.size();
        image.copy(start_, image.size());
    }
    Fenced(const Fenced&) = delete;
    ~Fenced() { munmap(base_, room_ + kBeyond); }

    // One page that cannot be read, then some that can.
    static constexpr size_t kBeyond = 3 * 4096;

    hipError_t load() const {
        hipModule_t module;
        const hipError_t code = hipModuleLoadData(&module, start_);
        if (code == hipSuccess) {
            hipFunction_t function;
            (void)hipModuleGetFunction(&function, module, "ramp");
            HIP(hipModuleUnload(module));
        }
        (void)hipGetLastError();
        return code;
    }

  private:
    size_t room_;
    char *base_, *start_;
};

template <typename T> T read_at(const std::string& image, size_t offset) {
    T value;
    CHECK_EQ(image.copy(reinterpret_cast<char*>(&value), sizeof value, offset), sizeof value);
    return value;
}

template <typename T> std::string with(std::string image, size_t offset, T value) {
    return image.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
}

struct Code {
    const std::string image = read_file(built_file("pointer-module.elf"));
    const Elf64_Ehdr header = read_at<Elf64_Ehdr>(image, 0);

    size_t header_of(unsigned type) const {
        size_t offset = header.e_shoff;
        while (read_at<Elf64_Shdr>(image, offset).sh_type != type) {
            offset += sizeof(Elf64_Shdr);
        }
        return offset;
    }
    Elf64_Shdr section(unsigned type) const { return read_at<Elf64_Shdr>(image, header_of(type)); }
};

void check_refused(const std::string& image) {
    CHECK_CODE(Fenced(image).load(), kAbi == 5 ? hipErrorInvalidKernelFile : hipErrorInvalidImage);
}

// Gives each word of a range, in turn, a wrong value. TEST_DAMAGE_ALL=1 tries many more.
void sweep(const std::string& image, size_t offset, size_t size) {
    const bool all = std::getenv("TEST_DAMAGE_ALL");
    unsigned refused = 0;
    for (size_t at = offset; at + 4 <= offset + size; at += all ? 1 : 4) {
        const auto word = read_at<uint32_t>(image, at);
        std::vector<uint32_t> values = {at / 4 % 3 ? 0xfffffff0 : word + 0x4001};
        if (all) {
            values = {0, 0xfffffff0, word + 1, word - 1, word ^ 8, word ^ 0x80, word + 0x4001};
        }
        for (uint32_t value : values) {
            refused += Fenced(with(image, at, value)).load() != hipSuccess;
        }
    }
    CHECK(refused > 0);
    HIP(Fenced(image).load());
}

void sweep_section(unsigned type) {
    const Code code;
    sweep(code.image, code.section(type).sh_offset, code.section(type).sh_size);
}

CASE(what_would_crash_the_loader_is_refused, sample, abi) {
    const Code code;
    const auto damage = [&](size_t offset, auto value) { check_refused(with(code.image, offset, value)); };
    const size_t relocation = code.section(SHT_RELA).sh_offset;
    damage(relocation + offsetof(Elf64_Rela, r_offset), uint64_t{1} << 40);
    damage(relocation + offsetof(Elf64_Rela, r_info) + 4, uint32_t{1} << 30);
    damage(offsetof(Elf64_Ehdr, e_shstrndx), uint16_t{999});
    damage(code.header_of(SHT_SYMTAB) + offsetof(Elf64_Shdr, sh_link), uint32_t{999});
    damage(code.header_of(SHT_STRTAB) + offsetof(Elf64_Shdr, sh_type), uint32_t{SHT_NULL});
    damage(code.section(SHT_SYMTAB).sh_offset + sizeof(Elf64_Sym), uint32_t{1} << 30);
    damage(code.section(SHT_NOTE).sh_offset + offsetof(Elf64_Nhdr, n_descsz), uint32_t{1} << 30);
    damage(code.header_of(SHT_SYMTAB) + offsetof(Elf64_Shdr, sh_type), uint32_t{0xfffffff0});
    HIP(Fenced(code.image).load());
    check_that_kernels_run();
}

CASE(sizes_that_reach_across_unreadable_memory) {
    const Code code;
    const size_t size_field = code.header_of(SHT_PROGBITS) + offsetof(Elf64_Shdr, sh_size);
    const uint64_t to_the_end = code.image.size() - code.section(SHT_PROGBITS).sh_offset;
    for (uint64_t excess : {size_t{1}, Fenced::kBeyond - 1, size_t{3} << 30, size_t{1} << 50}) {
        check_refused(with(code.image, size_field, to_the_end + excess));
    }
}

CASE(every_truncation, abi) {
    for (const char* name : {"pointer-module.elf", "module.bundle"}) {
        const std::string whole = read_file(built_file(name));
        // A bundle's file may end in padding.
        for (size_t length = 1; length + 64 < whole.size(); length += 1 + length / 16) {
            check_refused(whole.substr(0, length));
        }
    }
}

CASE(file_and_program_headers) {
    const Code code;
    sweep(code.image, 0, code.header.e_phoff + code.header.e_phnum * sizeof(Elf64_Phdr));
}

CASE(section_headers) {
    const Code code;
    sweep(code.image, code.header.e_shoff, code.header.e_shnum * sizeof(Elf64_Shdr));
}

CASE(symbols) {
    sweep_section(SHT_SYMTAB);
    sweep_section(SHT_DYNSYM);
}

CASE(relocations) { sweep_section(SHT_RELA); }
CASE(notes) { sweep_section(SHT_NOTE); }
CASE(head_of_a_bundle, abi) { sweep(read_file(built_file("module.bundle")), 0, 192); }

} // namespace damaged_code
