/* The exports that include/rosehip.h leaves out, other than those that are unsupported. */

typedef struct FatBinary *FatBinary;
typedef struct hiprtcProgram *hiprtcProgram;
typedef enum { HIPRTC_SUCCESS } hiprtcResult;
typedef struct FatBinaryWrapper {
  uint32_t magic;
  uint32_t version;
  const void *image;
} FatBinaryWrapper;

void __hipGetPCH(const char **header, unsigned *size);
FatBinary __hipRegisterFatBinary(const FatBinaryWrapper *wrapper);
void __hipUnregisterFatBinary(FatBinary binary);
void __hipRegisterFunction(FatBinary binary, void *shadow, char *host_name, const char *name, unsigned limit,
                           int *thread, int *block, int *block_size, int *grid_size, int *wave_size);
void __hipRegisterVar(FatBinary binary, void *shadow, char *host_name, const char *name, int is_extern, size_t size,
                      int is_constant, int is_global);
void __hipRegisterTexture(FatBinary binary, void *shadow, char *host_name, const char *name, int kind,
                          int is_normalised, int is_extern);
void __hipRegisterSurface(FatBinary binary, void *shadow, char *host_name, const char *name, int kind, int is_extern);
void __hipRegisterManagedVar(FatBinary binary, void **memory, char *initial, const char *name, size_t size,
                             unsigned alignment);

void hipLaunchKernelGGLImpl(hipFunction_t function, const dim3 *grid, const dim3 *block, unsigned shared_bytes,
                            hipStream_t stream, void **extra);

void hipRegisterTracerCallback(int *none);
void hipInitActivityCallback(hipHostFn_t on_id, hipHostFn_t on_record, void *data);
bool hipEnableActivityCallback(uint32_t operation, bool enable);
enum hipError_t hipRegisterActivityCallback(uint32_t call, int *none, void *data);
enum hipError_t hipRegisterApiCallback(uint32_t call, hipHostFn_t function, void *data);
enum hipError_t hipRemoveActivityCallback(uint32_t call);
enum hipError_t hipRemoveApiCallback(uint32_t call);

const char *hiprtcGetErrorString(hiprtcResult result);
hiprtcResult hiprtcVersion(int *major, int *minor);
hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *name, int count,
                                 const char **texts, const char **names);
hiprtcResult hiprtcDestroyProgram(hiprtcProgram *given);
hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char *name);
hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **texts);
hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char *name, const char **symbol);
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *size);
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *log);
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *size);
hiprtcResult hiprtcGetCode(hiprtcProgram program, char *code);
hiprtcResult hiprtcGetBitcodeSize(hiprtcProgram program, size_t *size);
hiprtcResult hiprtcGetBitcode(hiprtcProgram program, char *code);
hiprtcResult hiprtcLinkCreate(unsigned count, int *options, void **values, hipLinkState_t *state);
hiprtcResult hiprtcLinkAddData(hipLinkState_t state, enum hipJitInputType kind, void *data, size_t size);
hiprtcResult hiprtcLinkAddFile(hipLinkState_t state, enum hipJitInputType kind, const char *path);
hiprtcResult hiprtcLinkComplete(hipLinkState_t state, void **code, size_t *size);
hiprtcResult hiprtcLinkDestroy(hipLinkState_t state);
