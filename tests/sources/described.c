// Functions in two files that share types and variables, for debug information to describe.

struct pair {
  int first, second;
};
enum sign { MINUS = -1, PLUS = 1 };
int offset = 4;

#line 1 "other.h"
static inline __attribute__((always_inline)) int square(volatile int x) { return x * x; }

__attribute__((noinline)) int sum(struct pair *pair) {
  int total = 0;
  for (int round = 0; round < pair->first; round++)
    total += square(pair->second);
  return total;
}

#line 20 "described.c"
__attribute__((noinline)) int signed_offset(enum sign sign) {
  static int calls;
  return sign * offset + calls++;
}

__attribute__((nvptx_kernel)) void k(int *data) {
  struct pair pair = {*data, *data};
  *data = sum(&pair) + signed_offset(PLUS);
}
