// Diffuses a field over a grid whose rows are dealt out to MPI ranks, one GPU for each, and checks
// the result on the CPU. Ranks of one node read each other's edge rows through IPC handles; the
// others send them as MPI messages, as all do with --messages.
#include <mpi.h>

#include <cstring>

#include "../support.hpp"

using Cell = unsigned;

constexpr unsigned kColumns = 128;
constexpr unsigned kRowsOfRank = 16;
constexpr unsigned kSteps = 40;
constexpr size_t kRowBytes = kColumns * sizeof(Cell);

// A rank has its own rows, and a halo row on either side. Both axes of the whole grid wrap around.
enum Side { kAbove, kBelow };
constexpr unsigned kStripCells = (kRowsOfRank + 2) * kColumns;
constexpr unsigned kHaloRow[] = {0, kRowsOfRank + 1};
constexpr unsigned kEdgeRow[] = {1, kRowsOfRank};
constexpr Side opposite(Side side) { return side == kAbove ? kBelow : kAbove; }

Cell initial(unsigned row, unsigned column) { return (row * kColumns + column) * 2654435761u >> 4; }

// In integers, so that the GPU and the CPU agree exactly.
__host__ __device__ Cell diffused(const Cell* above, const Cell* row, const Cell* below, unsigned column) {
    const unsigned left = (column + kColumns - 1) % kColumns, right = (column + 1) % kColumns;
    return (4 * row[column] + above[column] + below[column] + row[left] + row[right]) / 8;
}

// One block for each row.
__global__ void diffuse(Cell* next, const Cell* strip) {
    const unsigned start = (blockIdx.x + 1) * kColumns;
    const Cell* row = strip + start;
    next[start + threadIdx.x] = diffused(row - kColumns, row, row + kColumns, threadIdx.x);
}

// Steps take turns with two strips. Each has an event for the step that last wrote it.
struct Strips {
    Cell* cells = nullptr;
    hipEvent_t written[2] = {};

    Cell* row(unsigned step, unsigned index) const { return cells + step % 2 * kStripCells + index * kColumns; }
};

// Sends `value` to the neighbour on `side`, and returns what the opposite neighbour sent.
template <typename T>
T shift(const T& value, Side side, int to, int from) {
    T received{};
    MPI_Sendrecv(&value, sizeof value, MPI_BYTE, to, side, &received, sizeof received, MPI_BYTE, from, side,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return received;
}

class Rank {
public:
    explicit Rank(bool only_messages) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
        neighbours_[kAbove].rank = (rank_ + ranks_ - 1) % ranks_;
        neighbours_[kBelow].rank = (rank_ + 1) % ranks_;
        choose_gpu();
        allocate();
        for (const Side side : {kAbove, kBelow}) {
            connect(side, only_messages);
        }
    }

    // Nobody may still be reading the memory that is freed.
    ~Rank() {
        for (const Neighbour& neighbour : neighbours_) {
            if (neighbour.strips.cells) {
                HIP_CHECK(hipIpcCloseMemHandle(neighbour.strips.cells));
                destroy_events(neighbour.strips);
            }
        }
        MPI_Barrier(MPI_COMM_WORLD);
        destroy_events(own_);
        HIP_CHECK(hipFree(own_.cells));
        HIP_CHECK(hipStreamDestroy(stream_));
    }

    // A neighbour overwrites the strip of this step in its next step. By then it has waited for our
    // next record, which comes behind our reads.
    void run_step(unsigned step) {
        HIP_CHECK(hipEventRecord(own_.written[step % 2], stream_));
        for (const Side side : {kAbove, kBelow}) {
            fill_halo(step, side);
        }
        diffuse<<<kRowsOfRank, kColumns, 0, stream_>>>(own_.row(step + 1, 0), own_.row(step, 0));
        HIP_CHECK(hipGetLastError());
    }

    // The whole grid before `step`, on rank 0.
    std::vector<Cell> gather(unsigned step) const {
        std::vector<Cell> rows(kRowsOfRank * kColumns), all(rank_ == 0 ? ranks_ * rows.size() : 0);
        copy_and_wait(rows.data(), own_.row(step, 1), kRowsOfRank * kRowBytes);
        MPI_Gather(rows.data(), rows.size(), MPI_UNSIGNED, all.data(), rows.size(), MPI_UNSIGNED, 0, MPI_COMM_WORLD);
        return all;
    }

    // How many halos of all ranks come through IPC.
    int count_shared_halos() const {
        int count = (neighbours_[kAbove].strips.cells != nullptr) + (neighbours_[kBelow].strips.cells != nullptr);
        MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        return count;
    }

    int rank() const { return rank_; }
    int ranks() const { return ranks_; }

private:
    struct Neighbour {
        int rank = 0;
        // Empty unless they are shared.
        Strips strips;
    };

    // What a rank tells its neighbours.
    struct Offer {
        int node, device;
        hipIpcMemHandle_t cells;
        hipIpcEventHandle_t written[2];
    };

    // A node is known by its first rank. If it has fewer GPUs than ranks, they share.
    void choose_gpu() {
        MPI_Comm node;
        int local_rank = 0, devices = 0;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
        MPI_Comm_rank(node, &local_rank);
        MPI_Allreduce(&rank_, &offer_.node, 1, MPI_INT, MPI_MIN, node);
        MPI_Comm_free(&node);
        HIP_CHECK(hipGetDeviceCount(&devices));
        offer_.device = local_rank % devices;
        HIP_CHECK(hipSetDevice(offer_.device));
    }

    void allocate() {
        std::vector<Cell> rows(kRowsOfRank * kColumns);
        for (unsigned i = 0; i < rows.size(); ++i) {
            rows[i] = initial(rank_ * kRowsOfRank + i / kColumns, i % kColumns);
        }
        HIP_CHECK(hipStreamCreateWithFlags(&stream_, hipStreamNonBlocking));
        HIP_CHECK(hipMalloc(&own_.cells, 2 * kStripCells * sizeof(Cell)));
        copy_and_wait(own_.row(0, 1), rows.data(), kRowsOfRank * kRowBytes);
        for (hipEvent_t& event : own_.written) {
            HIP_CHECK(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
        }
    }

    // Opens the strips of the neighbour on `side`, if the two GPUs can reach each other.
    void connect(Side side, bool only_messages) {
        if (only_messages || ranks_ == 1) {
            return;
        }
        HIP_CHECK(hipIpcGetMemHandle(&offer_.cells, own_.cells));
        for (const unsigned i : {0, 1}) {
            HIP_CHECK(hipIpcGetEventHandle(&offer_.written[i], own_.written[i]));
        }
        Neighbour& neighbour = neighbours_[side];
        const Offer theirs = shift(offer_, side, neighbours_[opposite(side)].rank, neighbour.rank);
        if (theirs.node != offer_.node || !reaches(offer_.device, theirs.device) ||
            !reaches(theirs.device, offer_.device)) {
            return;
        }
        void* cells = nullptr;
        HIP_CHECK(hipIpcOpenMemHandle(&cells, theirs.cells, hipIpcMemLazyEnablePeerAccess));
        neighbour.strips.cells = static_cast<Cell*>(cells);
        for (const unsigned i : {0, 1}) {
            HIP_CHECK(hipIpcOpenEventHandle(&neighbour.strips.written[i], theirs.written[i]));
        }
    }

    // Fills our halo on `side`, while the opposite neighbour fills its own from us.
    void fill_halo(unsigned step, Side side) {
        const Neighbour &source = neighbours_[side], &reader = neighbours_[opposite(side)];
        const unsigned edge = kEdgeRow[opposite(side)];
        Cell* halo = own_.row(step, kHaloRow[side]);

        // Between ranks that share, the message is empty. It says that the event has been recorded,
        // and neither waits for a GPU.
        Cell sent[kColumns], received[kColumns];
        const int sent_cells = reader.strips.cells ? 0 : kColumns;
        if (sent_cells > 0) {
            copy_and_wait(sent, own_.row(step, edge), kRowBytes);
        }
        MPI_Sendrecv(sent, sent_cells, MPI_UNSIGNED, reader.rank, side, received, kColumns, MPI_UNSIGNED, source.rank,
                     side, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (source.strips.cells) {
            HIP_CHECK(hipStreamWaitEvent(stream_, source.strips.written[step % 2], 0));
            HIP_CHECK(hipMemcpyAsync(halo, source.strips.row(step, edge), kRowBytes, hipMemcpyDeviceToDevice, stream_));
        } else {
            copy_and_wait(halo, received, kRowBytes);
        }
    }

    void copy_and_wait(void* to, const void* from, size_t bytes) const {
        HIP_CHECK(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream_));
        HIP_CHECK(hipStreamSynchronize(stream_));
    }

    static bool reaches(int device, int peer) {
        int can = 1;
        if (device != peer) {
            HIP_CHECK(hipDeviceCanAccessPeer(&can, device, peer));
        }
        return can;
    }

    static void destroy_events(const Strips& strips) {
        for (const hipEvent_t event : strips.written) {
            HIP_CHECK(hipEventDestroy(event));
        }
    }

    int rank_ = 0, ranks_ = 0;
    hipStream_t stream_ = nullptr;
    Strips own_;
    Offer offer_{};
    Neighbour neighbours_[2];
};

std::vector<Cell> diffuse_on_cpu(unsigned rows) {
    std::vector<Cell> grid(rows * kColumns), next(grid.size());
    for (unsigned i = 0; i < grid.size(); ++i) {
        grid[i] = initial(i / kColumns, i % kColumns);
    }
    for (unsigned step = 0; step < kSteps; ++step) {
        const auto row = [&](unsigned index) { return &grid[index % rows * kColumns]; };
        for (unsigned i = 0; i < grid.size(); ++i) {
            const unsigned index = i / kColumns;
            next[i] = diffused(row(index + rows - 1), row(index), row(index + 1), i % kColumns);
        }
        grid.swap(next);
    }
    return grid;
}

bool run(bool only_messages) {
    Rank rank(only_messages);
    for (unsigned step = 0; step < kSteps; ++step) {
        rank.run_step(step);
    }
    const std::vector<Cell> grid = rank.gather(kSteps);
    const int shared = rank.count_shared_halos(), ranks = rank.ranks();
    if (rank.rank() != 0) {
        return true;
    }
    const bool matches = grid == diffuse_on_cpu(ranks * kRowsOfRank);
    std::printf("halo: %d ranks, %u steps, %d halos by IPC and %d by message: %s the CPU\n", ranks, kSteps, shared,
                2 * ranks - shared, matches ? "matches" : "DIFFERS from");
    return matches;
}

int main(int count, char** arguments) {
    MPI_Init(&count, &arguments);
    const bool only_messages = count == 2 && std::strcmp(arguments[1], "--messages") == 0;
    const bool is_understood = count == 1 || only_messages;
    if (!is_understood) {
        std::fprintf(stderr, "usage: mpirun -n RANKS %s [--messages]\n", arguments[0]);
    }
    const bool succeeded = is_understood && run(only_messages);
    MPI_Finalize();
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
