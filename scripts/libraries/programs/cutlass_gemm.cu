// A GEMM of CUTLASS 3's collectives, from the host's side. The product is 2 A B + 3 C on small integers, so it is exact.
// With -DPINGPONG or -DBLACKWELL it takes those kernels, and else Hopper's cooperative one. All have clusters of two.
#include <cstdio>
#include <random>
#include <vector>

#include "cutlass/cutlass.h"
#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/device/gemm_universal_adapter.h"
#include "cutlass/gemm/kernel/gemm_universal.hpp"

using namespace cute;
using cutlass::arch::OpClassTensorOp;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

#if defined(BLACKWELL)
using Arch = cutlass::arch::Sm100;
using TileShape = Shape<_256, _128, _64>;
using Schedule = cutlass::gemm::collective::KernelScheduleAuto;
using EpilogueSchedule = cutlass::epilogue::collective::EpilogueScheduleAuto;
#elif defined(PINGPONG)
using Arch = cutlass::arch::Sm90;
using TileShape = Shape<_64, _128, _64>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecialized;
#else
using Arch = cutlass::arch::Sm90;
using TileShape = Shape<_128, _128, _64>;
using Schedule = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecializedCooperative;
#endif
using ClusterShape = Shape<_2, _1, _1>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Arch, OpClassTensorOp, TileShape, ClusterShape, cutlass::epilogue::collective::EpilogueTileAuto, float, float, float,
    RowMajor, 4, float, RowMajor, 4, EpilogueSchedule>::CollectiveOp;
using Stages = cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<Arch, OpClassTensorOp, half_t, RowMajor, 8, half_t, RowMajor, 8,
                                                              float, TileShape, ClusterShape, Stages, Schedule>::CollectiveOp;
using Kernel = cutlass::gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Mainloop, Epilogue>;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

// No size fills its tiles, and K goes around the stages of the pipeline.
constexpr int M = 700, N = 392, K = 600;

template <class T> T *upload(const std::vector<int> &values) {
  const std::vector<T> converted(values.begin(), values.end());
  T *buffer = nullptr;
  cudaMalloc(&buffer, values.size() * sizeof(T));
  cudaMemcpy(buffer, converted.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return buffer;
}

int main() {
  std::mt19937 random;
  std::vector<int> a(M * K), b(K * N), c(M * N);
  for (auto *matrix : {&a, &b, &c}) {
    for (int &value : *matrix) value = int(random() % 7) - 3;
  }
  float *d = nullptr;
  cudaMalloc(&d, M * N * sizeof(float));
  Gemm::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                            {M, N, K, 1},
                            {upload<half_t>(a), {K, {}, 0}, upload<half_t>(b), {{}, N, 0}},
                            {{2, 3}, upload<float>(c), {N, {}, 0}, d, {N, {}, 0}}};
  // So few blocks that each takes several tiles.
  arguments.hw_info.sm_count = 4;
  void *workspace = nullptr;
  cudaMalloc(&workspace, Gemm::get_workspace_size(arguments) + 1);
  const cutlass::Status status = Gemm()(arguments, workspace);
  std::vector<float> result(M * N);
  const cudaError_t error = cudaMemcpy(result.data(), d, M * N * sizeof(float), cudaMemcpyDeviceToHost);
  if (status != cutlass::Status::kSuccess || error != cudaSuccess) {
    std::printf("%s, %s\n", cutlassGetStatusString(status), cudaGetErrorName(error));
    return 1;
  }
  for (int cell = 0; cell < M * N; cell++) {
    int expected = 3 * c[cell];
    for (int k = 0; k < K; k++) expected += 2 * a[cell / N * K + k] * b[k * N + cell % N];
    if (result[cell] != expected) {
      std::printf("row %d, column %d: %g, not %d\n", cell / N, cell % N, result[cell], expected);
      return 1;
    }
  }
  std::puts("the product is right");
}
