"""Valid forms of the structs that calls read, by type. Other fields are zero."""

from arguments import Arguments, Buffer


def under(prefix: str, fields: Arguments) -> Arguments:
    return {f"{prefix}.{path}": value for path, value in fields.items()}


def both_ends(fields: Arguments) -> Arguments:
    return under("src", fields) | under("dst", fields)


ONE: Arguments = {"x": 1, "y": 1, "z": 1}
SHAPE = under("gridDim", ONE) | under("blockDim", ONE)
FLAT_SHAPE: Arguments = {path.replace(".", "")[:-1] + path[-1].upper(): 1 for path in SHAPE}
EXTENT: Arguments = {"width": 8, "height": 2, "depth": 2}
FLAT_EXTENT = EXTENT | {"depth": 1}
PITCHED: Arguments = {"ptr": "device", "pitch": 256, "xsize": 64, "ysize": 4}
CHANNELS: Arguments = {"x": 8, "f": 1}
ON_DEVICE: Arguments = {"type": 1, "id": 0}
ACCESS = under("location", ON_DEVICE) | {"flags": 3}
POOL = under("location", ON_DEVICE) | {"allocType": 1}

POINTER_COPY: Arguments = (
    under("srcPtr", PITCHED) | under("dstPtr", PITCHED | {"ptr": "managed"}) | under("extent", EXTENT)
)
ARRAY_COPY: Arguments = under("srcPtr", PITCHED) | {"dstArray": "array"} | under("extent", FLAT_EXTENT)
COPIES: list[Arguments] = [POINTER_COPY | {"kind": 4}, ARRAY_COPY | {"kind": 4}]
# Each struct has one of these two spellings.
DRIVER_EXTENT = under("extent", FLAT_EXTENT) | {"WidthInBytes": 8, "Height": 2, "Depth": 1}
# HIP 5 numbers the types of memory in another way.
ENDS: list[Arguments] = [
    {"memoryType": 2, "device": "device"},
    {"memoryType": 1, "device": "device"},
    {"memoryType": 1, "host": "pageable"},
    {"memoryType": 0, "host": "pageable"},
    {"memoryType": 10, "array": "array"},
    {"memoryType": 2, "array": "array"},
]
DRIVER_COPIES = [both_ends(end | {"pitch": 256, "height": 4}) | DRIVER_EXTENT for end in ENDS]
FILL: Arguments = {"dst": "device", "elementSize": 4, "width": 8, "height": 2, "pitch": 256}
KERNEL: Arguments = SHAPE | {"func": "stub", "kernelParams": "kernel_arguments"}
HOST: Arguments = {"fn": "callback", "userData": "pageable"}
WRITE: Arguments = {"operation": 2, "address": "word", "value64": -1}
BATCH: Arguments = {"ctx": "context", "count": 1, "paramArray": Buffer()}
ALLOCATION: Arguments = under("poolProps", POOL) | {"bytesize": 64, "accessDescCount": 1, "accessDescs": Buffer()}
ALLOCATION |= under("accessDescs*", ACCESS)
ATTRIBUTE: Arguments = {"numAttrs": 1, "attrs": Buffer(), "attrs*.id": 2, "attrs*.val.cooperative": 0}
LINEAR: Arguments = {"resType": 2, "devPtr": "device", "width": 64}
PLANE: Arguments = {"resType": 3, "devPtr": "device", "width": 8, "height": 2, "pitchInBytes": 256}
RESOURCES: list[Arguments] = [{"resType": 0, "devPtr": "array"}, {"resType": 1, "devPtr": "levels"}, LINEAR, PLANE]
ARRAY: Arguments = {"Width": 16, "Height": 16, "Format": 1, "NumChannels": 1}
VIEW: Arguments = {"format": 1, "width": 16, "height": 16}

STRUCTS: dict[str, list[Arguments]] = {
    "dim3": [ONE],
    "hipExtent": [EXTENT],
    "hipPitchedPtr": [PITCHED],
    "hipChannelFormatDesc": [CHANNELS],
    "hipMemLocation": [ON_DEVICE],
    "hipMemAccessDesc": [ACCESS],
    "hipMemPoolProps": [POOL, POOL | {"handleTypes": 1}],
    "hipMemAllocationProp": [under("location", ON_DEVICE) | {"type": 1, "requestedHandleType": 1}],
    "hipMemcpy3DParms": COPIES,
    "hipMemcpy3DPeerParms": [POINTER_COPY, ARRAY_COPY],
    "hip_Memcpy2D": DRIVER_COPIES,
    "HIP_MEMCPY3D": DRIVER_COPIES,
    "hipMemcpyAttributes": [{"srcAccessOrder": 1}],
    "hipMemcpy3DBatchOp": [
        both_ends(end) | under("extent", FLAT_EXTENT) | {"srcAccessOrder": 1}
        for end in list[Arguments]([{"type": 1, "op.ptr.ptr": "device"}, {"type": 2, "op.array.array": "array"}])
    ],
    "hipLaunchAttributeValue": [{"syncPolicy": 1}],
    "hipMemsetParams": [FILL],
    "HIP_MEMSET_NODE_PARAMS": [FILL],
    "hipKernelNodeParams": [KERNEL],
    "hipHostNodeParams": [HOST],
    "hipMemAllocNodeParams": [ALLOCATION],
    "hipStreamBatchMemOpParams": [WRITE],
    "hipBatchMemOpNodeParams": [BATCH | under("paramArray*", WRITE)],
    "hipGraphNodeParams": [
        {"type": 0} | under("of.kernel", KERNEL),
        {"type": 1} | under("of.memcpy.copyParams", COPIES[0]),
        {"type": 2} | under("of.memset", FILL),
        {"type": 3} | under("of.host", HOST),
        {"type": 4, "of.graph": "other_graph"},
        {"type": 7, "of.event": "event"},
        {"type": 10} | under("of.alloc", ALLOCATION),
    ],
    "hipGraphInstantiateParams": [{"flags": 2, "uploadStream": "stream"}],
    "hipLaunchConfig_t": [SHAPE | ATTRIBUTE | {"stream": "stream"}],
    "HIP_LAUNCH_CONFIG": [FLAT_SHAPE | ATTRIBUTE | {"hStream": "stream"}],
    "hipLaunchParams": [SHAPE | {"func": "stub", "args": "kernel_arguments", "stream": "stream"}],
    "hipFunctionLaunchParams": [
        FLAT_SHAPE | {"function": "function", "kernelParams": "kernel_arguments", "hStream": "stream"}
    ],
    "HIP_ARRAY_DESCRIPTOR": [ARRAY],
    "HIP_ARRAY3D_DESCRIPTOR": [ARRAY | {"Depth": 2}],
    "hipResourceDesc": [each | under("desc", CHANNELS) for each in RESOURCES],
    "HIP_RESOURCE_DESC": [each | {"format": 1, "numChannels": 1} for each in RESOURCES],
    "hipTextureDesc": [{"readMode": 0}],
    "HIP_TEXTURE_DESC": [{"flags": 1}],
    "hipResourceViewDesc": [VIEW],
    "HIP_RESOURCE_VIEW_DESC": [under("view", VIEW)],
    "hipExternalMemoryHandleDesc": [{"type": 1, "handle.fd": "buffer_descriptor", "size": 2 << 20}],
    "hipExternalMemoryBufferDesc": [{"size": 4096}],
    "hipExternalSemaphoreSignalNodeParams": [{"numExtSems": 0}],
    "hipExternalSemaphoreWaitNodeParams": [{"numExtSems": 0}],
    "hipDeviceProp_tR0000": [{"major": 0}],
    "hipDeviceProp_tR0600": [{"major": 0}],
    "hipIpcMemHandle_t": [{"reserved": 0}],
    "hipIpcEventHandle_t": [{"reserved": 0}],
    "hipMemPoolPtrExportData": [{"reserved": 0}],
    "FatBinaryWrapper": [{"magic": int.from_bytes(b"HIPF", "big"), "version": 1, "image": "image"}],
}
