// CUB's collectives of a warp and of a block. Each kernel has a tile of which only `count` items are valid.
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>

#include "common.cuh"

constexpr int THREADS = 96;
constexpr int ITEMS = 4;

template <class T> using Load = cub::BlockLoad<T, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
template <class T> using Store = cub::BlockStore<T, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;

// A logical warp whose size is a power of two uses shuffles, and any other uses shared memory.
template <int LANES> __device__ void warp_reduce(const int *in, int *out, int count) {
  using Reduce = cub::WarpReduce<int, LANES>;
  __shared__ typename Reduce::TempStorage storage;
  int item;
  if (threadIdx.x < count) item = in[threadIdx.x];
  int sum = Reduce(storage).Sum(item, count);
  if (threadIdx.x == 0) *out = sum;
}

KERNEL warp_reduce_shuffle(const int *in, int *out, int count) { warp_reduce<32>(in, out, count); }
KERNEL warp_reduce_shared(const int *in, int *out, int count) { warp_reduce<24>(in, out, count); }

template <int LANES> __device__ void warp_scan(const int *in, int *out, int count) {
  using Scan = cub::WarpScan<int, LANES>;
  __shared__ typename Scan::TempStorage storage;
  int item = threadIdx.x < count ? in[threadIdx.x] : 0;
  Scan(storage).InclusiveSum(item, item);
  if (threadIdx.x < count) out[threadIdx.x] = item;
}

KERNEL warp_scan_shuffle(const int *in, int *out, int count) { warp_scan<32>(in, out, count); }
KERNEL warp_scan_shared(const int *in, int *out, int count) { warp_scan<24>(in, out, count); }

KERNEL warp_merge_sort(const Pair *in, Pair *out, int count) {
  using WarpLoad = cub::WarpLoad<Pair, ITEMS, cub::WARP_LOAD_TRANSPOSE>;
  using Sort = cub::WarpMergeSort<Pair, ITEMS>;
  using WarpStore = cub::WarpStore<Pair, ITEMS, cub::WARP_STORE_TRANSPOSE>;
  __shared__ union {
    WarpLoad::TempStorage load;
    Sort::TempStorage sort;
    WarpStore::TempStorage store;
  } storage;
  Pair items[ITEMS];
  WarpLoad(storage.load).Load(in, items, count);
  __syncwarp();
  Sort(storage.sort).StableSort(items, ByKey(), count, Pair{255, 0});
  __syncwarp();
  WarpStore(storage.store).Store(out, items, count);
}

template <cub::BlockReduceAlgorithm ALGORITHM> __device__ void block_reduce(const int *in, int *out, int count) {
  using Reduce = cub::BlockReduce<int, THREADS, ALGORITHM>;
  __shared__ typename Reduce::TempStorage storage;
  int item;
  if (threadIdx.x < count) item = in[threadIdx.x];
  int sum = Reduce(storage).Sum(item, count);
  if (threadIdx.x == 0) *out = sum;
}

KERNEL block_reduce_warps(const int *in, int *out, int count) {
  block_reduce<cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out, count);
}

KERNEL block_reduce_raking(const int *in, int *out, int count) {
  block_reduce<cub::BLOCK_REDUCE_RAKING>(in, out, count);
}

template <cub::BlockScanAlgorithm ALGORITHM, class T, class Operator>
__device__ void block_scan(const T *in, T *out, int count, Operator add) {
  using Scan = cub::BlockScan<T, THREADS, ALGORITHM>;
  __shared__ union {
    typename Load<T>::TempStorage load;
    typename Scan::TempStorage scan;
    typename Store<T>::TempStorage store;
  } storage;
  T items[ITEMS];
  Load<T>(storage.load).Load(in, items, count);
  __syncthreads();
  Scan(storage.scan).InclusiveScan(items, items, add);
  __syncthreads();
  Store<T>(storage.store).Store(out, items, count);
}

KERNEL block_scan_warps(const int *in, int *out, int count) {
  block_scan<cub::BLOCK_SCAN_WARP_SCANS>(in, out, count, cuda::std::plus<>());
}

KERNEL block_scan_raking(const int *in, int *out, int count) {
  block_scan<cub::BLOCK_SCAN_RAKING>(in, out, count, cuda::std::plus<>());
}

KERNEL block_scan_pairs(const Pair *in, Pair *out, int count) {
  block_scan<cub::BLOCK_SCAN_RAKING_MEMOIZE>(in, out, count, AddValues());
}

// Selects the first of each run of equal items.
KERNEL block_select(const int *in, int *out, int count) {
  using Heads = cub::BlockDiscontinuity<int, THREADS>;
  using Scan = cub::BlockScan<int, THREADS>;
  using Exchange = cub::BlockExchange<int, THREADS, ITEMS>;
  __shared__ union {
    Load<int>::TempStorage load;
    Heads::TempStorage heads;
    Scan::TempStorage scan;
    Exchange::TempStorage exchange;
  } storage;
  int items[ITEMS];
  int is_head[ITEMS];
  int ranks[ITEMS];
  int selected;
  Load<int>(storage.load).Load(in, items, count, in[count - 1]);
  __syncthreads();
  Heads(storage.heads).FlagHeads(is_head, items, cuda::std::not_equal_to<>());
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(is_head, ranks, selected);
  __syncthreads();
  Exchange(storage.exchange).ScatterToStripedFlagged(items, items, ranks, is_head);
  cub::StoreDirectStriped<THREADS>(threadIdx.x, out, items, selected);
}

KERNEL block_radix_sort(unsigned short *keys, int *values, int count) {
  using Sort = cub::BlockRadixSort<unsigned short, THREADS, ITEMS, int>;
  __shared__ union {
    Load<unsigned short>::TempStorage keys;
    Load<int>::TempStorage values;
    Sort::TempStorage sort;
  } storage;
  unsigned short own_keys[ITEMS];
  int own_values[ITEMS];
  Load<unsigned short>(storage.keys).Load(keys, own_keys, count, 0xffff);
  __syncthreads();
  Load<int>(storage.values).Load(values, own_values, count);
  __syncthreads();
  Sort(storage.sort).SortBlockedToStriped(own_keys, own_values);
  cub::StoreDirectStriped<THREADS>(threadIdx.x, keys, own_keys, count);
  cub::StoreDirectStriped<THREADS>(threadIdx.x, values, own_values, count);
}

// A merge sort needs a power of two of threads.
KERNEL block_merge_sort(const Pair *in, Pair *out, int count) {
  using Sort = cub::BlockMergeSort<Pair, 64, ITEMS>;
  __shared__ Sort::TempStorage storage;
  Pair items[ITEMS];
  cub::LoadDirectBlocked(threadIdx.x, in, items, count);
  Sort(storage).StableSort(items, ByKey(), count, Pair{255, 0});
  cub::StoreDirectBlocked(threadIdx.x, out, items, count);
}
