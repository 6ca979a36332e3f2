// The kernels of CUB's device-wide algorithms, with CUB's own tuning. They are made device functions here, so that
// kernels with plain parameters can call them. What CUB does on the host is in cub_cases.py.
#define CUB_DETAIL_KERNEL_ATTRIBUTES __device__ __forceinline__
#include <cub/device/dispatch/dispatch_merge_sort.cuh>
#include <cub/device/dispatch/dispatch_radix_sort.cuh>
#include <cub/device/dispatch/dispatch_reduce.cuh>
#include <cub/device/dispatch/dispatch_scan.cuh>
#include <cub/device/dispatch/dispatch_select_if.cuh>

#include "common.cuh"

// States the shape that the launches rely on.
#define SHAPE(Policy, threads, items)                                                                                  \
  static_assert(int(Policy::BLOCK_THREADS) == threads);                                                                \
  static_assert(int(Policy::ITEMS_PER_THREAD) == items)

using cub::NullType;
using Plus = cuda::std::plus<>;
using Identity = cuda::std::__identity;

template <class T> __device__ cub::ScanTileState<T> tile_state(void *memory, int tiles) {
  cub::ScanTileState<T> state;
  size_t bytes;
  state.AllocationSize(tiles, bytes);
  state.Init(tiles, memory, bytes);
  return state;
}

template <class T, class Operator>
using Reduce = typename cub::detail::reduce::policy_hub<T, unsigned, Operator>::MaxPolicy;

template <class T, class Operator> __device__ void reduce_tiles(const T *in, T *out, unsigned count) {
  using Policy = typename Reduce<T, Operator>::ActivePolicy::ReducePolicy;
  cub::GridEvenShare<unsigned> share;
  share.DispatchInit(count, gridDim.x, Policy::BLOCK_THREADS * Policy::ITEMS_PER_THREAD);
  cub::DeviceReduceKernel<Reduce<T, Operator>>(in, out, count, share, Operator(), Identity());
}

template <class T, class Operator> __device__ void reduce_last(const T *in, T *out, int count) {
  using Policy = Reduce<T, Operator>;
  cub::DeviceReduceSingleTileKernel<Policy, const T *, T *, int, Operator, T, T>(in, out, count, {}, T(), {});
}

// Adds the values, and keeps the greatest key.
struct AddAndMax {
  __device__ Pair operator()(const Pair &left, const Pair &right) const {
    Pair sum = AddValues()(left, right);
    sum.key = max(left.key, right.key);
    return sum;
  }
};

using ReduceInts = Reduce<int, Plus>::ActivePolicy;
using ReducePairs = Reduce<Pair, AddAndMax>::ActivePolicy;
SHAPE(ReduceInts::ReducePolicy, 256, 16);
SHAPE(ReduceInts::SingleTilePolicy, 256, 16);
SHAPE(ReducePairs::ReducePolicy, 256, 8);
SHAPE(ReducePairs::SingleTilePolicy, 256, 8);

KERNEL reduce_ints(const int *in, int *out, int count) { reduce_tiles<int, Plus>(in, out, count); }
KERNEL reduce_ints_last(const int *in, int *out, int count) { reduce_last<int, Plus>(in, out, count); }
KERNEL reduce_pairs(const Pair *in, Pair *out, int count) { reduce_tiles<Pair, AddAndMax>(in, out, count); }
KERNEL reduce_pairs_last(const Pair *in, Pair *out, int count) { reduce_last<Pair, AddAndMax>(in, out, count); }

template <class T, class Operator>
using Scan = typename cub::detail::scan::policy_hub<T, T, T, unsigned, Operator>::MaxPolicy;

// CUB's way to ask for an inclusive scan with no first value.
using NoValue = cub::detail::InputValue<NullType>;

template <class T, class Operator> __device__ void scan(const T *in, T *out, void *memory, unsigned count) {
  using State = cub::ScanTileState<T>;
  cub::DeviceScanKernel<Scan<T, Operator>, const T *, T *, State, Operator, NoValue, unsigned, T, false>(
      in, out, tile_state<T>(memory, gridDim.x), 0, Operator(), NoValue(NullType()), count);
}

using ScanInts = Scan<int, Plus>::ActivePolicy::ScanPolicyT;
using ScanPairs = Scan<Pair, AddValues>::ActivePolicy::ScanPolicyT;
SHAPE(ScanInts, 320, 12);
SHAPE(ScanPairs, 128, 7);

// A tile of integers publishes its status and its sum in one word. A tile of pairs needs a release and a fence.
KERNEL scan_ints_init(void *memory, int tiles) { cub::DeviceScanInitKernel(tile_state<int>(memory, tiles), tiles); }
KERNEL scan_pairs_init(void *memory, int tiles) { cub::DeviceScanInitKernel(tile_state<Pair>(memory, tiles), tiles); }
KERNEL scan_ints(const int *in, int *out, void *memory, int count) { scan<int, Plus>(in, out, memory, count); }
KERNEL scan_pairs(const Pair *in, Pair *out, void *memory, int count) { scan<Pair, AddValues>(in, out, memory, count); }

template <class T>
using Select = typename cub::detail::select::policy_hub<T, NullType, int, false, false, false>::MaxPolicy;

template <class T, class Test, class Equal>
__device__ void select(const T *in, T *out, int *selected, void *memory, int count) {
  using State = cub::ScanTileState<int>;
  using Context = cub::detail::select::streaming_context_t<int, false>;
  cub::DeviceSelectSweepKernel<Select<T>, const T *, NullType *, T *, int *, State, Test, Equal, int, Context, false,
                               false>(in, nullptr, out, selected, tile_state<int>(memory, gridDim.x), Test(), Equal(),
                                      count, gridDim.x, Context(nullptr, nullptr, count, true), {nullptr});
}

struct HasOddKey {
  __device__ bool operator()(const Pair &pair) const { return pair.key % 2 == 1; }
};

SHAPE(Select<int>::ActivePolicy::SelectIfPolicyT, 256, 18);
SHAPE(Select<Pair>::ActivePolicy::SelectIfPolicyT, 128, 5);

KERNEL select_init(void *memory, int tiles, int *selected) {
  cub::DeviceCompactInitKernel(tile_state<int>(memory, tiles), tiles, selected);
}

KERNEL select_unique(const int *in, int *out, int *selected, void *memory, int count) {
  select<int, NullType, cuda::std::equal_to<>>(in, out, selected, memory, count);
}

KERNEL select_pairs(const Pair *in, Pair *out, int *selected, void *memory, int count) {
  select<Pair, HasOddKey, NullType>(in, out, selected, memory, count);
}

using Radix = cub::detail::radix::policy_hub<unsigned, int, unsigned>::MaxPolicy;
SHAPE(Radix::ActivePolicy::SingleTilePolicy, 256, 19);
SHAPE(Radix::ActivePolicy::HistogramPolicy, 128, 16);
SHAPE(Radix::ActivePolicy::OnesweepPolicy, 384, 21);
static_assert(Radix::ActivePolicy::ExclusiveSumPolicy::BLOCK_THREADS == 256);
static_assert(Radix::ActivePolicy::ONESWEEP_RADIX_BITS == 8);

KERNEL radix_single_tile(const unsigned *keys, unsigned *keys_out, const int *values, int *values_out, unsigned count) {
  cub::DeviceRadixSortSingleTileKernel<Radix, false>(keys, keys_out, values, values_out, count, 0, 32);
}

KERNEL radix_histogram(unsigned *bins, const unsigned *keys, unsigned count, int bits) {
  cub::DeviceRadixSortHistogramKernel<Radix, false>(bins, keys, count, 0, bits);
}

KERNEL radix_sum_bins(unsigned *bins) { cub::DeviceRadixSortExclusiveSumKernel<Radix>(bins); }

KERNEL radix_onesweep(const unsigned *keys, unsigned *keys_out, const int *values, int *values_out, int *look_back,
                      int *ticket, const unsigned *bins, int count, int bit) {
  cub::DeviceRadixSortOnesweepKernel<Radix, false, unsigned, int, unsigned, int>(
      look_back, ticket, nullptr, bins, keys_out, keys, values_out, values, count, bit, 8);
}

using Merge = cub::detail::merge_sort::policy_hub<Pair *>::MaxPolicy;
using MergePolicy = Merge::ActivePolicy::MergeSortPolicy;
SHAPE(MergePolicy, 256, 8);

// The passes alternate between the buffers `ping` and `pong`.
KERNEL merge_sort_tiles(Pair *ping, Pair *pong, int count, int to_ping) {
  NullType *none = nullptr;
  cub::DeviceMergeSortBlockSortKernel<Merge>(to_ping, ping, none, ping, none, count, pong, none, ByKey(), {nullptr});
}

KERNEL merge_partition(Pair *ping, Pair *pong, int *partitions, int count, int from_ping, int tiles, int merged) {
  cub::DeviceMergeSortPartitionKernel(from_ping, ping, pong, count, tiles + 1, partitions, ByKey(), merged,
                                      MergePolicy::ITEMS_PER_TILE);
}

KERNEL merge_tiles(Pair *ping, Pair *pong, int *partitions, int count, int from_ping, int merged) {
  NullType *none = nullptr;
  cub::DeviceMergeSortMergeKernel<Merge, Pair *, NullType *>(from_ping, ping, none, count, pong, none, ByKey(),
                                                             partitions, merged, {nullptr});
}
