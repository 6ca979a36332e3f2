// gpus: 75 90
// CUB's algorithms for a block.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

__global__ void summarise(int *keys, double *sums) {
  using Load = cub::BlockLoad<int, 64, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<int, 64, 2>;
  using Scan = cub::BlockScan<int, 64>;
  using Reduce = cub::BlockReduce<double, 64>;
  __shared__ Load::TempStorage loading;
  __shared__ Sort::TempStorage sorting;
  __shared__ Scan::TempStorage scanning;
  __shared__ Reduce::TempStorage reducing;
  int own[2];
  Load(loading).Load(keys, own);
  Sort(sorting).Sort(own);
  Scan(scanning).ExclusiveSum(own, own);
  sums[blockIdx.x] = Reduce(reducing).Sum(own[0] * 0.5 + own[1]);
}
