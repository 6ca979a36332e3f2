// gpus: 52 90
// Calls of every kind, initialisers that hold addresses, and the functions that the driver supplies.
struct Shape {
  __device__ virtual float area() const = 0;
  __device__ virtual ~Shape() {}
};
struct Disc : Shape {
  float radius;
  __device__ explicit Disc(float radius) : radius(radius) {}
  __device__ float area() const override { return 3.14159f * radius * radius; }
};
struct Box : Shape {
  float2 sides;
  __device__ explicit Box(float2 sides) : sides(sides) {}
  __device__ float area() const override { return sides.x * sides.y; }
};
struct alignas(16) Record { char tag; short count; double weights[3]; bool is_set; };
struct Empty {};
struct __attribute__((packed)) Packed { char tag; const int *place; };

__device__ __noinline__ Record scaled(Record record, Empty, signed char by) {
  for (double &weight : record.weights) weight *= by;
  return record;
}
__device__ __noinline__ int ways(int steps) { return steps < 2 ? 1 : ways(steps - 1) + ways(steps - 2); }
__device__ int twice(int value) { return 2 * value; }
[[noreturn]] __device__ __noinline__ void give_up() { __trap(); __builtin_unreachable(); }

__device__ int (*steps[])(int) = {ways, twice, nullptr};
__constant__ int primes[] = {2, 3, 5, 7};
__device__ int counters[8];
__device__ const int *places[] = {&primes[2], counters + 3};
__device__ Packed packed = {1, counters + 1};
__device__ const char *names[] = {"north", "south"};
__managed__ long long total = -1;

__global__ void __launch_bounds__(128, 2) dispatch(float *out, int kind, Record record) {
  Shape *shape = kind ? static_cast<Shape *>(new Disc(out[0])) : new Box({out[1], out[2]});
  out[threadIdx.x] = shape->area() + scaled(record, {}, kind).weights[kind % 3];
  delete shape;
  assert(kind < 3);
  if (kind < 0) give_up();
  total += steps[kind](*places[kind & 1]) + *packed.place;
  printf("%s %d %f\n", names[kind & 1], kind, out[3]);
}

__global__ void choose(int *out, int kind, int length) {
  int scratch[64];
  for (int i = 0; i < length; i++) scratch[i] = out[i];
  switch (kind) {
    case 0: out[0] = scratch[out[1]]; break;
    case 1: out[1] = clock(); break;
    case 2: out[2] = clock64() >> 8; break;
    case 3: __brkpt(); break;
    case 4: __prof_trigger(3); break;
    case 5: memcpy(out, scratch, length); break;
    default: memset(out, kind, length);
  }
}
